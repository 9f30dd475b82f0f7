"""Label a crowd, list the tasks to check, and measure how far labels and workers can be trusted."""
