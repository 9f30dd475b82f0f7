"""What a run says of itself: the page, the notebook, the summary and the workers' table.

The wording of the page, of the notebook and of the terminal's summary is in templates/.
"""
