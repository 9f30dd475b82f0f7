"""Figures. This is the only part of the package that needs matplotlib."""
