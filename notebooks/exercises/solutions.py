"""Solutions to the exercises. To check them all: python notebooks/exercises/solutions.py"""

import numpy as np
from scipy import stats

import waum
from companion.exercises import check

# %% 01_introduction, exercise 1
answer = 0.75**3 + 3 * 0.75**2 * 0.25
check("majority_of_three", answer)

# %% 01_introduction, exercise 2
# At 50% no number is enough: that is an ambiguous task.
answer = next(n for n in range(1, 999, 2) if stats.binom.sf(n // 2, n, 0.55) >= 0.95)
check("votes_needed", answer)

# %% 02_related_work, exercise 1
# One learns an anti-diagonal matrix, the other a negative ability.
answer = ["DS", "GLAD"]
check("unmoved_by_a_liar", answer)


# %% 02_related_work, exercise 2
def weighted_vote(labels, weights, n_classes):
    return np.bincount(labels, weights, n_classes) / np.sum(weights)


check("weighted_vote", weighted_vote)


# %% 03_waum, exercise 1
def my_margin(softmax, label):
    return softmax[label] - sorted(softmax)[-2]


check("margin", my_margin)

# %% 03_waum, exercise 2
answer = (0.9 * 0.9 + 0.9 * 0.8 + 0.2 * 0) / (0.9 + 0.9 + 0.2)
check("waum_by_hand", answer)


# %% 04_experiments, exercise 1
# Its train accuracy is high only because the hard tasks are no longer counted.
def unanimous(votes):
    return votes.counts().max(axis=1) == votes.votes_per_task


check("unanimous", unanimous)

# %% 04_experiments, exercise 2
crowd = waum.simulate.three_circles()
fits = {n: waum.dawid_skene(crowd.votes, max_iter=n, tol=0) for n in range(1, 31)}
answer = min(n for n, fit in fits.items() if waum.accuracy(fit.proba, crowd.y_train) >= 0.9)
check("iterations_needed", answer)


# %% 05_conclusion, exercise 1
def reproduced(ours, sd, printed, printed_sd):
    return abs(ours - printed) <= max(0.02, 2 * np.sqrt((sd**2 + printed_sd**2) / 10))


check("reproduced", reproduced)

# %% 05_conclusion, exercise 2
# Student's factor also shrinks, so a few less will do. None of them redraws the crowd.
answer = 40
check("repetitions_needed", answer)


# %% 06_appendix_a_aggregation, exercise 1
def posterior(pi, rho, answers):
    joint = rho * np.prod([pi[j, :, k] for j, k in enumerate(answers)], axis=0)
    return joint / joint.sum()


check("posterior", posterior)

# %% 06_appendix_a_aggregation, exercise 2
answer = 1 / (1 + np.exp(-(2 - 1) * 1.5))
check("glad_by_hand", answer)

# %% 07_appendix_b_margins, exercise 1
answer = [0.3 - 0.3, 0.3 - 0.5, 0.3 - 0.2]
check("three_margins", answer)

# %% 07_appendix_b_margins, exercise 2
# One of many.
answer = [1 / 3, 0, 2 / 3]
check("trust_reversed", answer)


# %% 08_appendix_c_calibration, exercise 1
def my_ece(confidence, right, n_bins):
    bins = np.ceil(confidence * n_bins).astype(int)
    return np.abs(np.bincount(bins, right - confidence)).sum() / len(bins)


check("ece", my_ece)

# %% 08_appendix_c_calibration, exercise 2
# It ignores the features, so an ECE means little without the accuracy beside it.
answer = [0.5, 0.3, 0.2]
check("calibrated_but_useless", answer)

# %% 09_appendix_d_simulations, exercise 1
answer = stats.norm.sf(0.3 / 0.5)
check("crossing_chance", answer)


# %% 09_appendix_d_simulations, exercise 2
def augment(x, p, rng):
    return x + (rng.random((len(x), 1)) < p) * rng.normal(0, 0.5, x.shape)


check("augment", augment)

# %% 10_appendix_e_extensions, exercise 1
answer = 100_000 * 1000 * 999
check("parameters_of_dawid_skene", answer)


# %% 10_appendix_e_extensions, exercise 2
def one_coin(votes):
    agrees = votes.label == waum.majority_vote(votes).labels[votes.task]
    p = (np.bincount(votes.worker, agrees) / votes.votes_per_worker)[:, None, None]
    eye = np.eye(votes.n_classes)
    return p * eye + (1 - p) * (1 - eye) / (votes.n_classes - 1)


check("one_coin", one_coin)

# %% 11_appendix_f_cifar10h_votes, exercise 1
answer = -(0.8 * np.log(0.8) + 2 * 0.1 * np.log(0.1))
check("entropy_by_hand", answer)


# %% 11_appendix_f_cifar10h_votes, exercise 2
def my_entropy(counts):
    shares = counts / counts.sum(axis=1, keepdims=True)
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


check("entropy", my_entropy)

# %% 11_appendix_f_cifar10h, exercise 1
answer = [-(-9500 * 50 // 64), -(-9500 // 64)]
check("steps_per_epoch", answer)


# %% 11_appendix_f_cifar10h, exercise 2
def shared_loss(log_softmax, counts):
    return -counts @ log_softmax


check("shared_loss", shared_loss)

# %% 12_talk, exercise 1
answer = (0.6**2 + 0.6**2) / 2
check("spam_by_hand", answer)

# %% 12_talk, exercise 2
# This is why accuracy does not find spammers.
answer = [[1, 0, 0]] * 3
check("accurate_spammer", answer)


# %% 13_real_crowds, exercise 1
def nearest_centroid(x, proba, x_new):
    centroids = x.T @ proba
    return (x_new @ (centroids / np.linalg.norm(centroids, axis=0))).argmax(axis=1)


check("nearest_centroid", nearest_centroid)

# %% 13_real_crowds, exercise 2
answer = [0.75 * 0.88, 0.75 * 0.88 + 0.25]
check("recovery_bounds", answer)
