"""CIFAR-10H: its files, its networks, and the experiment of Table 4."""
