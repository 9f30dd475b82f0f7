"""What a run says of itself: the page, the notebook, the summary and the workers' table."""
