"""The `waum` command, and the readers of your own files."""
