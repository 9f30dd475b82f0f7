"""Judge a way of labelling by the classifier that learns from it."""
