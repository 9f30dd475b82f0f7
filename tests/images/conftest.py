import numpy as np
import pytest

import waum


@pytest.fixture(scope="session")
def tinted():
    """A crowd of 32 × 32 images that are easy to learn: the class is the brightest channel."""
    rng = np.random.default_rng(0)

    def split(n):
        labels = np.arange(n) % 3
        pixels = rng.integers(150, size=(n, 32, 32, 3)) + 80 * np.eye(3)[labels][:, None, None]
        return pixels.astype(np.uint8), labels

    train = split(41)
    answers = np.where(rng.random((41, 5)) < 0.8, train[1][:, None], rng.integers(3, size=(41, 5)))
    return waum.Crowd("tinted", *train, *split(30), waum.Votes.from_matrix(answers), *split(12))
