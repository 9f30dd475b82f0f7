"""From votes to labels, without the features. Start with `dawid_skene.py`."""
