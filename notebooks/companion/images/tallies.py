"""Kept until no notebook imports it."""

from companion.images.cifar10h import in_words as in_words
