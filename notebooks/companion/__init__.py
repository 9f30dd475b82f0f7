"""What only the notebooks use: the printed numbers, the scorecard, the plots and the runner.

This serves the notebooks beside it, and is not part of the installed package.
"""
