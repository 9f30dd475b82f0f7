"""What the notebooks share: the printed numbers, the paper's protocol, and the scorecard.

This serves the notebooks of the same version and is not part of the public interface.
"""
