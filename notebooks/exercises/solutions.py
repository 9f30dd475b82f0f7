"""Solutions to the exercises. To check them all: python notebooks/exercises/solutions.py"""

import numpy as np
from scipy import stats

import waum
from companion.exercises import check

# %% 01_introduction
# At 50% no number is enough: that is an ambiguous task.
answer = next(n for n in range(1, 999, 2) if stats.binom.sf(n // 2, n, 0.55) >= 0.95)
check("votes_needed", answer)

# %% 02_related_work
# One learns an anti-diagonal matrix, the other a negative ability.
answer = ["DS", "GLAD"]
check("unmoved_by_a_liar", answer)


# %% 02_related_work
def weighted_vote(labels, weights, n_classes):
    return np.bincount(labels, weights, n_classes) / np.sum(weights)


check("weighted_vote", weighted_vote)


# %% 03_waum
def my_margin(softmax, label):
    return softmax[label] - sorted(softmax)[-2]


check("margin", my_margin)


# %% 04_experiments
# Its train accuracy is high only because the hard tasks are no longer counted.
def unanimous(votes):
    return votes.counts().max(axis=1) == votes.votes_per_task


check("unanimous", unanimous)

# %% 04_experiments
crowd = waum.simulate.three_circles()
fits = {n: waum.dawid_skene(crowd.votes, max_iter=n, tol=0) for n in range(1, 31)}
answer = min(n for n, fit in fits.items() if waum.accuracy(fit.proba, crowd.y_train) >= 0.9)
check("iterations_needed", answer)


# %% 05_conclusion
def reproduced(ours, sd, printed, printed_sd):
    return abs(ours - printed) <= max(0.02, 2 * np.sqrt((sd**2 + printed_sd**2) / 10))


check("reproduced", reproduced)


# %% 06_appendix_a_aggregation
def posterior(pi, rho, answers):
    joint = rho * np.prod([pi[j, :, k] for j, k in enumerate(answers)], axis=0)
    return joint / joint.sum()


check("posterior", posterior)

# %% 07_appendix_b_margins
# One of many.
answer = [1 / 3, 0, 2 / 3]
check("trust_reversed", answer)


# %% 08_appendix_c_calibration
def my_ece(confidence, right, n_bins):
    bins = np.ceil(confidence * n_bins).astype(int)
    return np.abs(np.bincount(bins, right - confidence)).sum() / len(bins)


check("ece", my_ece)

# %% 08_appendix_c_calibration
# It ignores the features, so an ECE means little without the accuracy beside it.
answer = [0.5, 0.3, 0.2]
check("calibrated_but_useless", answer)


# %% 09_appendix_d_simulations
def augment(x, p, rng):
    return x + (rng.random((len(x), 1)) < p) * rng.normal(0, 0.5, x.shape)


check("augment", augment)


# %% 10_appendix_e_extensions
def one_coin(votes):
    agrees = votes.label == waum.majority_vote(votes).labels[votes.task]
    p = (np.bincount(votes.worker, agrees) / votes.votes_per_worker)[:, None, None]
    eye = np.eye(votes.n_classes)
    return p * eye + (1 - p) * (1 - eye) / (votes.n_classes - 1)


check("one_coin", one_coin)


# %% 11_appendix_f_cifar10h_votes
def my_entropy(counts):
    shares = counts / counts.sum(axis=1, keepdims=True)
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


check("entropy", my_entropy)


# %% 11_appendix_f_cifar10h
def shared_loss(log_softmax, counts):
    return -counts @ log_softmax


check("shared_loss", shared_loss)

# %% 12_talk
# This is why accuracy does not find spammers.
answer = [[1, 0, 0]] * 3
check("accurate_spammer", answer)


# %% 13_real_crowds
def nearest_centroid(x, proba, x_new):
    centroids = x.T @ proba
    return (x_new @ (centroids / np.linalg.norm(centroids, axis=0))).argmax(axis=1)


check("nearest_centroid", nearest_centroid)
