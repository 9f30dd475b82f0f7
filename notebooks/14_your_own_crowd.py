# %% [markdown]
# # Your own crowd
