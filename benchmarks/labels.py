"""Measure `label`, `review` and `audit`, for docs/labels.md.

    python benchmarks/labels.py [features] [wrong] [votes] [teams] [simulated] [blocs] [buying]
                                [audit] [scale] [test]

Each part prints its table and writes it to results/bench/labels_<part>.csv.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product

import crowds
import numpy as np
import pandas as pd
from harness import OUT
from sklearn.metrics import roc_auc_score

import waum
from companion import replay
from companion.beyond import crowdlab
from waum.evaluation import prepare, train_and_test_linear
from waum.files import write_text
from waum.labelling.workers import worker_quality

WITH_FEATURES = ["labelme", "music", "sentiment", "cifar10n"]
BOUGHT = ["sentiment", "rte", "dog", "music", "web"]
TEAMS = [[0.8], [0.95, 0.7], [0.97, 0.65, 0.65], [0.75, 0.75, 0.75]]  # the workers' accuracies
REPLAYS, SAMPLES = 3, 100


@cache
def embedded(name: str) -> waum.Crowd:
    if name == "cifar10n":
        crowd = waum.datasets.cifar10n(5000, 1)
        return replace(crowd, x_train=waum.embed_images(crowd.x_train, size=112))
    crowd = getattr(waum.datasets, name)()
    return replace(crowd, x_train=waum.embed_texts(crowd.x_train)) if name == "sentiment" else crowd


@cache
def labelled(name: str) -> waum.Aggregation:
    return waum.label(embedded(name).votes, embedded(name).x_train)


def votes_and_truth(name: str) -> tuple[waum.Votes, pd.Series]:
    """The truth is by position, and may cover some of the tasks only."""
    if name == "sentiment":
        crowd = waum.datasets.sentiment()
        return crowd.votes, pd.Series(crowd.y_train)
    table, truth = crowds.load(name)
    return waum.Votes.from_frame(table), truth[(truth.index >= 0) & (truth >= 0)]


def marks(proba: np.ndarray, truth) -> dict:
    truth = pd.Series(truth)
    proba, truth = proba[truth.index], truth.to_numpy()
    return {
        "accuracy": 100 * waum.accuracy(proba, truth),
        "log loss": -np.log(proba[np.arange(len(truth)), truth].clip(1e-6)).mean(),
        "ECE": waum.ece(proba, truth),
    }


def crowdlab_proba(votes: waum.Votes, predictions: np.ndarray) -> np.ndarray:
    """The probabilities behind CROWDLAB's labels, which cleanlab computes but does not return."""
    from cleanlab import multiannotator as lab

    matrix = replay.wide(votes)
    majority = lab.get_majority_vote_label(matrix, predictions, verbose=False)
    agreement = lab._get_annotator_agreement_with_consensus(matrix, majority)
    return lab._get_post_pred_probs_and_weights(
        matrix, majority, predictions, votes.votes_per_task, agreement, verbose=False
    )[0].clip(0, 1)


def features():
    """The labels with features and with noise, and after an expert has checked a tenth of them."""
    for name in WITH_FEATURES:
        crowd, ours = embedded(name), labelled(name)
        votes, x, truth = crowd.votes, crowd.x_train, crowd.y_train
        rng = np.random.default_rng(0)
        predictions = replay.logistic_predictions(x, waum.majority_vote(votes))
        with_noise = waum.label(votes, rng.normal(size=x.shape))
        probas = {
            "vote shares": waum.naive_soft(votes).proba,
            "auto": waum.aggregate_auto(votes).proba,
            "CROWDLAB": crowdlab_proba(votes, predictions),
            "label": ours.proba,
            f"label, noise (helped: {with_noise.features_helped})": with_noise.proba,
        }
        orders = {
            "review": replay.review_order(ours),
            "ActiveLab": replay.by_activelab(votes, predictions),
            "chance": rng.permutation(votes.n_tasks),
        }
        for chooser, order in orders.items():
            known = replay.true_labels(votes, truth, order[: votes.n_tasks // 10])
            probas[f"label, a tenth checked by {chooser}"] = waum.label(votes, x, known).proba
        for method, proba in probas.items():
            yield {"crowd": name, "method": method} | marks(proba, truth)


def wrong():
    """How well `label_quality` finds the wrong majority labels: from all the votes, and from one
    vote a task without its worker."""
    for name in WITH_FEATURES:
        crowd = embedded(name)
        drawn = crowd.votes.to_frame().groupby("task").sample(random_state=0)
        alone = waum.Votes.from_labels(drawn["label"].to_numpy(), crowd.votes.classes)
        results = {"all": labelled(name), "one": waum.label(alone, crowd.x_train)}
        for n_votes, result in results.items():
            is_wrong = waum.majority_vote(result.votes).labels != crowd.y_train
            yield {
                "crowd": name,
                "votes": n_votes,
                "AUROC": roc_auc_score(is_wrong, -result.label_quality),
                "expected wrong": result.expected_wrong,
                "wrong": is_wrong.sum(),
                "majority's accuracy": 100 * (1 - is_wrong.mean()),
                "accuracy": marks(result.proba, crowd.y_train)["accuracy"],
            }


def teams():
    """One to three simulated workers, with strong and with weak features, on ten draws each."""
    for accuracies, n_classes, apart in product(TEAMS, (2, 5), (3.5, 1.0)):
        rows = []
        for seed in range(200, 210):  # smaller seeds were in view when the method was designed
            crowd, x, truth = crowds.small_team(accuracies, n_classes, apart, seed)
            results = {
                "vote shares": waum.naive_soft(crowd),
                "auto": waum.aggregate_auto(crowd),
                "label": waum.label(crowd, x),
            }
            rows.append({m: marks(each.proba, truth)["accuracy"] for m, each in results.items()})
        found = pd.DataFrame(rows)
        worst = (found["label"] - found["vote shares"]).min()
        team = {"workers": accuracies, "classes": n_classes, "apart": apart}
        yield team | dict(found.mean()) | {"label's worst gain": worst}


def votes():
    """The labels from the votes alone, and how often the workers' intervals hold."""
    for name in crowds.REAL.index:
        crowd, truth = votes_and_truth(name)
        ours = waum.label(crowd)
        rivals = {"vote shares": waum.naive_soft(crowd), "auto": waum.aggregate_auto(crowd)}
        for method, result in rivals.items():
            yield {"crowd": name, "method": method} | marks(result.proba, truth)
        row = {"crowd": name, "method": "label"} | marks(ours.proba, truth)
        if len(truth) > 0.99 * crowd.n_tasks:
            true = truth.reindex(crowd.task).to_numpy()
            right = pd.Series(crowd.label == true)[~np.isnan(true)].groupby(pd.Series(crowd.worker))
            table = worker_quality(ours).loc[right.mean().index]
            held = right.mean().between(table["accuracy_low"], table["accuracy_high"])
            row["workers' intervals that hold"] = 100 * held.mean()
        yield row


def simulated():
    """The labels from the votes alone, on small crowds that obey no method's model."""
    for seed in range(80):
        table, truth = crowds.varied(seed)
        crowd = waum.Votes.from_frame(table)
        methods = waum.naive_soft, waum.aggregate_auto, waum.label
        yield {m.__name__: marks(m(crowd).proba, truth)["accuracy"] for m in methods}


def blocs():
    """Crowds whose workers err together, before and after 100 known labels from the review list."""
    for seed in range(100, 180):  # the seeds from 0 to 79 were in view when the test was designed
        table, truth = crowds.with_blocs(seed)
        crowd = waum.Votes.from_frame(table)
        ours = waum.label(crowd)
        known = truth[waum.review(ours, 100)["task"]]
        counted = waum.naive_soft(crowd).proba
        corrected = counted.copy()
        corrected[known.index] = np.eye(crowd.n_classes)[known]
        probas = {
            "vote shares": counted,
            "auto": waum.aggregate_auto(crowd).proba,
            "label": ours.proba,
            "vote shares, 100 known": corrected,
            "label, 100 known": waum.label(crowd, known=known).proba,
        }
        accuracies = {method: marks(proba, truth)["accuracy"] for method, proba in probas.items()}
        yield {"blocs named": len(ours.blocs)} | accuracies


def buying():
    """The labels from 60% of the votes, without features, by how those votes are chosen."""
    rankings = {"review": replay.by_review, "ActiveLab": replay.by_activelab, "even": replay.evenly}
    for name in BOUGHT:
        crowd, truth = votes_and_truth(name)
        yield {"crowd": name, "method": "all"} | marks(waum.label(crowd).proba, truth)
        for method, ranking in rankings.items():
            bought = [replay.buy_votes(crowd, 0.6, ranking, seed) for seed in range(REPLAYS)]
            replays = pd.DataFrame([marks(waum.label(each).proba, truth) for each in bought])
            yield {"crowd": name, "method": method, **replays.mean()}


def audit():
    """Audits of 100 tasks drawn at random. The ECE is that of the tasks outside the sample."""
    for name in WITH_FEATURES:
        result, truth = labelled(name), embedded(name).y_train
        accuracy, rows = (result.labels == truth).mean(), []
        for seed in range(SAMPLES):
            sample, rest = np.split(np.random.default_rng(seed).permutation(len(truth)), [100])
            found = waum.audit(result, replay.true_labels(result.votes, truth, sample))
            held = found.interval[0] <= accuracy <= found.interval[1]
            ece = waum.ece(found.calibrated.proba[rest], truth[rest])
            rows.append({"held": 100 * held, "ECE": ece, "random": 100 * found.random_sample})
        listed = replay.true_labels(result.votes, truth, replay.review_order(result)[:100])
        caught = not waum.audit(result, listed).random_sample
        yield {"crowd": name, **pd.DataFrame(rows).mean(), "review list caught": caught}


def timed(method: str, n_tasks: int, n_classes: int, n_workers: int = 100) -> dict:
    """Three votes a task from simulated workers, and 512 features around each class's mean.

    A thousand classes have a long tail, and then half of the tasks have one vote and half two.
    """
    warnings.simplefilter("ignore")
    long_tail = n_classes >= 1000
    n_votes = 3 * n_tasks // 2 if long_tail else 3 * n_tasks
    table, truth = crowds.large(n_votes, n_tasks, n_workers, n_classes, long_tail)
    crowd, rng = waum.Votes.from_frame(table), np.random.default_rng(0)
    means = np.sqrt(np.log(n_classes)) / 12 * rng.standard_normal((n_classes, 512), np.float32)
    x = rng.standard_normal((n_tasks, 512), np.float32)
    x += means[truth.to_numpy()]
    start = time.process_time()
    if method == "label":
        result = waum.label(crowd, x)
    else:
        result = crowdlab(crowd, replay.logistic_predictions(x, waum.majority_vote(crowd))).labels
    return {
        "method": method,
        "tasks": n_tasks,
        "classes": n_classes,
        "workers": n_workers,
        "CPU seconds": time.process_time() - start,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "accuracy": 100 * (result.labels == truth).mean(),
        "majority's": 100 * (waum.majority_vote(crowd).labels == truth).mean(),
    }


def scale():
    """Time and memory, each in a fresh process."""
    sizes = [("label", 25_000, 10), ("label", 100_000, 10), ("CROWDLAB", 100_000, 10)]
    for size in [*sizes, ("label", 10_000, 1000, 2500)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            yield process.submit(timed, *size).result()


def test():
    """A logistic regression on the soft labels, under the protocol of `waum.evaluation.linear`, and
    `label` itself, given the test tasks as tasks without a vote."""
    for name in WITH_FEATURES[:2]:
        crowd = prepare(embedded(name))
        votes, x = crowd.votes, crowd.x_train
        labels = {
            "vote shares": waum.naive_soft(votes),
            "auto": waum.aggregate_auto(votes),
            "label": waum.label(votes, x),
            "true labels": waum.Aggregation(votes, np.eye(votes.n_classes)[crowd.y_train]),
        }
        found = train_and_test_linear(crowd, {method: [each] for method, each in labels.items()})
        for method in labels:
            yield {"crowd": name, "method": method, "accuracy": 100 * found.of(method).mean()}
        crowd = embedded(name)
        x = np.r_[crowd.x_train, crowd.x_test]
        result = waum.label(replace(crowd.votes, task_ids=np.arange(len(x))), x)
        right = result.labels[len(crowd.x_train) :] == crowd.y_test
        yield {"crowd": name, "method": "label's own prediction", "accuracy": 100 * right.mean()}


MEASURED = features, wrong, votes, teams, simulated, blocs, buying, audit, scale, test
PARTS = {part.__name__: part for part in MEASURED}

if __name__ == "__main__":
    warnings.simplefilter("ignore", waum.WaumWarning)
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"there is no part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        measured = pd.DataFrame(PARTS[part]())
        write_text(OUT / f"labels_{part}.csv", measured.to_csv(index=False))
        print(f"\n{part}\n{measured.round(3).to_string(index=False)}", flush=True)
