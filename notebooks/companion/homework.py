"""The tests of the graded assignment. Students run them, and the grading does, on other numbers."""

import sys
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

import waum
from waum import algorithm
from waum.aggregate.result import Floats

TOLERANCE = 0.0051  # wide enough for a guard such as log(p + 1e-9), and for two decimals
VERDICTS = ("helps", "hurts", "cannot tell")
ABLATION = "4_ablation"
TITLES = {  # by each part's column in grades.csv
    "1_one_iteration": "Dawid–Skene, one iteration",
    "1_your_crowd": "Dawid–Skene, twenty iterations",
    "2_aum": "The AUM",
    "3_trust": "Trust",
    "3_waum": "The WAUM",
    ABLATION: "The ablation",
}

Namespace = Mapping[str, Any]
"""What a notebook has defined, by name."""


class Mistake(Exception):
    """What is wrong with an answer, in a sentence for the student."""


class Example(NamedTuple):
    """A call of one of the student's functions, and what it should return."""

    function: str
    arguments: tuple[Any, ...]
    results: dict[str, Any]
    about: str


def check(part: str, namespace: Namespace) -> None:
    """Print whether a part passes its tests. It raises nothing, so that Run All goes on."""
    try:
        if part == ABLATION:
            gain, verdict = ablation_answer(namespace)
            outcome = f'The form is right: {gain:+.3f}, "{verdict}". The grading checks the values.'
        else:
            try_examples(examples(seed=0)[part], namespace)
            outcome = "Correct."
    except Mistake as mistake:
        outcome = str(mistake)
    print(f"{TITLES[part]}. {outcome}")


def functions_are_right(namespace: Namespace) -> bool:
    """Whether parts 1 to 3 pass their tests."""
    try:
        for of_one_part in examples(seed=0).values():
            try_examples(of_one_part, namespace)
    except Mistake:
        return False
    return True


def examples(seed: int) -> dict[str, list[Example]]:
    """For each function, an example that can be worked by hand, and a larger random one."""
    rng = np.random.default_rng(seed)
    few_votes = [[0, 0], [0, 1], [1, 1], [1, -1]]
    confusions = [[[1, 0], [0.2, 0.8]], [[2 / 3, 1 / 3], [0, 1]]]
    labels = [[1, 0], [0.5, 0.5], [0, 1], [0, 1]]
    two_epochs = [[[0.5, 0.3, 0.2], [0.6, 0.3, 0.1]], [[0.8, 0.1, 0.1], [0.7, 0.2, 0.1]]]
    return {
        "1_one_iteration": [
            _by_hand("dawid_skene", few_votes, 2, 1, labels=labels, confusions=confusions),
            _dawid_skene_example(rng, n_workers=5, n_classes=4, iterations=1),
        ],
        "1_your_crowd": [_dawid_skene_example(rng, n_workers=3, n_classes=3, iterations=20)],
        "2_aum": [_by_hand("aum", two_epochs, [0, 1], AUMs=[0.45, 0]), _aum_example(rng)],
        "3_trust": [
            _by_hand("trust", [[0.9, 0.1], [0.5, 0.5]], [[0.75, 0.25]], trusts=[0.8]),
            _trust_example(rng),
        ],
        "3_waum": [
            _by_hand("weighted_aum", [[0.8, np.nan, 0]], [[0.9, np.nan, 0.3]], WAUMs=[0.6]),
            _waum_example(rng),
        ],
    }


def try_examples(examples: list[Example], namespace: Namespace) -> None:
    """Raise a `Mistake` at the first example that the student's function gets wrong."""
    for example in examples:
        if example.function not in namespace:
            raise Mistake(f"Not answered: there is no function called {example.function}.")
        try:
            returned = _call(namespace[example.function], example.arguments)
            _compare(returned, example.results)
        except NotImplementedError:
            raise Mistake("Not answered yet.") from None
        except Mistake as mistake:
            raise Mistake(f"On {example.about}, {mistake}.") from None
        except (Exception, SystemExit) as error:  # a student's code may fail in any way
            cause = f"{type(error).__name__}: {error}"
            raise Mistake(f"On {example.about}, your function stopped with {cause}") from None


def ablation_answer(namespace: Namespace) -> tuple[float, str]:
    """The gain, which may come with its interval, and the verdict."""
    if "gain" not in namespace or "verdict" not in namespace:
        raise Mistake("Not answered: set both gain and verdict.")
    try:
        numbers = np.ravel(namespace["gain"]).astype(float)
    except (TypeError, ValueError):
        numbers = np.array([])
    if len(numbers) not in (1, 3) or not abs(numbers[0]) <= 1:
        raise Mistake("The gain must be one number between −1 and 1, or what .gain(…) returns.")
    verdict = str(namespace["verdict"]).strip().lower()
    if verdict not in VERDICTS:
        raise Mistake(f"The verdict must be one of {VERDICTS}, and not {verdict!r}.")
    return float(numbers[0]), verdict


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Call the student's function on copies, and watch which modules it runs."""
    modules, copies = set(), deepcopy(arguments)
    sys.setprofile(lambda frame, *_: modules.add(frame.f_globals.get("__name__", "")))
    try:
        returned = function(*copies)
    finally:
        sys.setprofile(None)
    if any(name.startswith("waum.") for name in modules):
        raise Mistake("your function calls waum, which parts 1 to 3 must not")
    return returned


def _compare(returned: Any, results: dict[str, Any]) -> None:
    arrays = returned if len(results) > 1 else [returned]
    if returned is None or len(arrays) != len(results):
        raise Mistake(f"your function must return the {' and the '.join(results)}")
    for array, (name, expected) in zip(arrays, results.items(), strict=True):
        yours, right = np.asarray(array, dtype=float), np.asarray(expected, dtype=float)
        if yours.shape != right.shape:
            raise Mistake(f"your {name} have the shape {yours.shape}, and not {right.shape}")
        wrong = np.argwhere(~np.isclose(yours, right, rtol=0, atol=TOLERANCE))
        if len(wrong):
            first = tuple(wrong[0])
            raise Mistake(
                f"your {name} are wrong in {len(wrong)} of {right.size} places. At "
                f"{wrong[0].tolist()} you have {yours[first]:.3f}, and {right[first]:.3f} is right"
            )


def _by_hand(function: str, *arguments: Any, **results: Any) -> Example:
    arrays = tuple(np.array(each) if isinstance(each, list) else each for each in arguments)
    return Example(function, arrays, results, f"the example {function}{arguments}")


def _random_answers(rng: np.random.Generator, n_workers: int, n_classes: int) -> Floats:
    """Tasks × workers, where half of the tasks lose one vote.

    Every worker makes every kind of error. Near a confusion of 0, EM would magnify rounding errors.
    """
    n_tasks = 300
    shape = n_tasks, n_workers
    sizes = np.arange(2, n_classes + 2)  # unequal, so that the classes' shares matter
    truth = rng.choice(n_classes, (n_tasks, 1), p=sizes / sizes.sum())
    answers = np.where(rng.random(shape) < 0.6, truth, rng.integers(n_classes, size=shape))
    answers[rng.integers(2 * n_workers, size=(n_tasks, 1)) == np.arange(n_workers)] = -1
    return answers


def _dawid_skene_example(
    rng: np.random.Generator, n_workers: int, n_classes: int, iterations: int
) -> Example:
    answers = _random_answers(rng, n_workers, n_classes)
    fit = waum.dawid_skene(waum.Votes.from_matrix(answers), max_iter=iterations, tol=0)
    results = {"labels": fit.proba, "confusions": fit.confusions}
    about = f"a crowd of {n_workers} workers and {n_classes} classes, with missing votes"
    return Example("dawid_skene", (answers, n_classes, iterations), results, about)


def _aum_example(rng: np.random.Generator) -> Example:
    softmaxes, voted = rng.dirichlet(np.ones(4), (7, 30)), rng.integers(4, size=30)
    about = "7 epochs, 30 tasks and 4 classes, where some votes come third or last"
    return Example("aum", (softmaxes, voted), {"AUMs": algorithm.aum(softmaxes, voted)}, about)


def _trust_example(rng: np.random.Generator) -> Example:
    confusion, softmax = rng.dirichlet(np.ones(4), 4), rng.dirichlet(np.ones(4), 30)
    trusts = algorithm.trust(confusion.diagonal(), softmax)
    return Example("trust", (confusion, softmax), {"trusts": trusts}, "30 tasks and 4 classes")


def _waum_example(rng: np.random.Generator) -> Example:
    answers = _random_answers(rng, n_workers=5, n_classes=2)
    aums = np.where(answers < 0, np.nan, rng.uniform(-1, 1, answers.shape))
    trusts = np.where(answers < 0, np.nan, rng.uniform(0.1, 1, answers.shape))
    votes = waum.Votes.from_matrix(answers)
    cast = votes.task, votes.worker
    results = {"WAUMs": algorithm.weighted_aum(votes, aums[cast], trusts[cast])}
    return Example("weighted_aum", (aums, trusts), results, "a crowd with missing votes")
