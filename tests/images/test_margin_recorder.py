import copy

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import waum
from waum.scoring.areas import stacked_targets
from waum.train import Job, Recipe

pytestmark = pytest.mark.filterwarnings("ignore:the network agrees")  # most logits here are random


@pytest.fixture
def votes():
    rng = np.random.default_rng(0)
    matrix = np.where(rng.random((50, 6)) < 0.7, rng.integers(4, size=(50, 6)), -1)
    matrix[:, 0], matrix[7] = rng.integers(4, size=50), -1
    with pytest.warns(waum.WaumWarning, match="without a vote"):
        return waum.Votes.from_matrix(matrix)


def batches(n=60, size=9, seed=0):
    """Tasks drawn with replacement, so that a batch may hold one twice."""
    generator = torch.Generator().manual_seed(seed)
    for _ in range(n):
        index = torch.randint(50, (size,), generator=generator)
        yield index, 3 * torch.randn(size, 4, generator=generator)


def recorded(votes, stream):
    recorder = waum.MarginRecorder(votes)
    for index, logits in stream:
        recorder.update(index, logits)
    return recorder


@pytest.mark.parametrize(("size", "dtype"), [(9, torch.float32), (1, torch.bfloat16)])
def test_probabilities_are_refused_at_once(votes, size, dtype):
    stream = ((index, logits.softmax(dim=1).to(dtype)) for index, logits in batches(8, size))
    with pytest.raises(waum.WaumError, match="these rows are probabilities"):
        recorded(votes, stream)


def test_a_worked_example():
    recorder = waum.MarginRecorder(waum.Votes.from_matrix([[0, 1, 2]]))
    recorder.update([0], torch.tensor([[0.5, 0.3, 0.2]]).log())
    recorder.update(np.array([0]), torch.tensor([[0.8, 0.05, 0.15]]).log())
    scores = recorder.scores(lambda votes: np.stack([np.eye(3)] * 3))
    assert scores.aum == pytest.approx([(0.2 + 0.65) / 2, (0 - 0.1) / 2, (-0.1 + 0) / 2])
    assert scores.waum == pytest.approx([(0.425 - 0.05 - 0.05) / 3])


@pytest.mark.parametrize("margin", ["second", "other", 2])
def test_a_users_loop_gives_what_identify_gives(votes, margin):
    torch.manual_seed(0)
    x, first = torch.randn(50, 5), nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 4))
    recipe = Recipe(epochs=12, batch_size=16)
    expected = waum.identify(
        x, votes, stacked=True, seed=3, model=first, recipe=recipe, record="batch", margin=margin
    )

    job, model = Job(*stacked_targets(votes), seed=3), copy.deepcopy(first)
    optimiser = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [4, 8])
    recorder = waum.MarginRecorder(votes, margin)
    for _, order in zip(range(12), job.shuffles(), strict=False):
        for batch in np.split(order, [16, 32, 48]):
            logits = model(x[job.rows[batch]])
            recorder.update(job.rows[batch], logits)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, torch.tensor(job.targets[batch])).backward()
            optimiser.step()
        schedule.step()

    scores = recorder.scores()
    for name in ("waum", "aum", "trust", "softmax"):
        assert getattr(scores, name) == pytest.approx(getattr(expected, name), abs=1e-5)
    assert (waum.prune(votes, scores).kept == waum.prune(votes, expected).kept).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_each_task_is_averaged_over_its_own_visits_in_any_precision(votes, dtype):
    stream = [(index, logits.to(dtype)) for index, logits in batches()]
    with torch.autocast("cpu"):
        scores = recorded(votes, stream).scores()
    index = torch.cat([index for index, _ in stream]).numpy()
    softmax = torch.cat([logits for _, logits in stream]).double().softmax(dim=1).numpy()
    for v, (task, label) in enumerate(zip(votes.task, votes.label, strict=True)):
        own = softmax[index == task]
        assert scores.aum[v] == pytest.approx(
            np.mean(own[:, label] - np.sort(own)[:, -2]), abs=1e-6
        )
        assert scores.softmax[task] == pytest.approx(own[-1], abs=1e-6)


def test_dropped_last_batches(votes):
    logits = torch.randn(50, 4, generator=torch.Generator().manual_seed(0))

    def epochs(shuffle):
        generator = torch.Generator().manual_seed(0)
        loader = torch.utils.data.DataLoader(
            range(50), 16, shuffle, drop_last=True, generator=generator
        )
        return recorded(votes, ((index, logits[index]) for _ in range(5) for index in loader))

    whole = recorded(votes, [(range(50), logits)]).scores().waum
    assert epochs(shuffle=True).scores().waum == pytest.approx(whole, abs=1e-6)
    never = epochs(shuffle=False)
    with pytest.raises(waum.WaumError, match="no logits for 2 of the voted tasks.*position 48"):
        never.scores()
    with torch.inference_mode():
        never.update([48, 49], logits[48:])
        assert never.scores().waum == pytest.approx(whole, abs=1e-6)


def test_a_restored_recorder_ends_with_the_same_numbers(votes, tmp_path):
    stream = list(batches())
    torch.save({"recorder": recorded(votes, stream[:25]).state_dict()}, tmp_path / "own.pt")
    resumed = recorded(votes, batches(3, seed=1))
    resumed.load_state_dict(torch.load(tmp_path / "own.pt", weights_only=True)["recorder"])
    for batch in stream[25:]:
        resumed.update(*batch)
    assert np.array_equal(resumed.scores().waum, recorded(votes, stream).scores().waum)


def test_a_state_of_version_1_stays_readable():
    recorder = waum.MarginRecorder(waum.Votes.from_matrix([[0, 1]]))
    recorder.load_state_dict(
        {
            "version": 1,
            "votes": "9d34149fbd1fe777eb238799054c8cbfbce372255f219f8740838def9bfd02db",
            "margin": "second",
            "visits": torch.tensor([4, 0, 0]),
            "margins": torch.tensor([[2.0, 0.0], [0, 0], [0, 0]]),
            "softmax": torch.tensor([[0.75, 0.25], [0, 0], [0, 0]]),
        }
    )
    assert recorder.scores().aum.tolist() == [0.5, 0.0]


def test_a_foreign_state_is_refused(votes):
    state = waum.MarginRecorder(votes).state_dict()
    for recorder, given, cause in [
        (waum.MarginRecorder(votes.keep_votes(votes.worker > 2)), state, "other votes"),
        (waum.MarginRecorder(votes, "other"), state, "margin='second'"),
        (waum.MarginRecorder(votes), state | {"version": 2}, "version 2"),
        (waum.MarginRecorder(votes), {"recorder": state}, "state_dict"),
    ]:
        with pytest.raises(waum.WaumError, match=cause):
            recorder.load_state_dict(given)


def test_memory_does_not_grow_with_the_epochs(votes):
    def size(n):
        recorder = recorded(votes, batches(n))
        held = [*recorder._sums.values(), *(t for batch in recorder._queue for t in batch)]
        return sum(tensor.nbytes for tensor in held)

    assert size(10 + 32 * 20) == size(10)


def test_reused_buffers_and_gradients_are_not_held(votes):
    recorder, slots = waum.MarginRecorder(votes), (torch.zeros(9, dtype=int), torch.zeros(9, 4))
    for index, logits in batches():
        recorder.update(slots[0].copy_(index), slots[1].copy_(logits.requires_grad_()))
    assert np.array_equal(recorder.scores().waum, recorded(votes, batches()).scores().waum)
    assert not recorder.state_dict()["margins"].requires_grad


def test_recording_never_reads_from_the_device(votes):
    """A meta tensor has no values, so anything that would wait for a GPU fails on it."""
    recorder = recorded(votes, ((i.to("meta"), logits.to("meta")) for i, logits in batches(64)))
    assert all(tensor.is_meta for tensor in recorder._sums.values())


def test_overflowed_rows_are_left_out_and_counted(votes):
    overflow = (torch.tensor([1, 2]), torch.tensor([[np.inf, 0, 0, 0], [np.nan] * 4]).half())
    with pytest.warns(waum.WaumWarning, match="NaN or infinite: 2"):
        scores = recorded(votes, [*batches(), overflow]).scores()
    assert np.array_equal(scores.waum, recorded(votes, batches()).scores().waum)
    with pytest.raises(waum.WaumError, match="diverged"):
        recorded(votes, [overflow]).scores()


@pytest.mark.parametrize(
    ("index", "logits", "cause"),
    [
        ([0, 50], torch.zeros(2, 4), "from 0 to 49, not 50"),
        ([-1], torch.zeros(1, 4), "not -1"),
        (pd.Series(["a.png"]), torch.zeros(1, 4), "not the ids"),
        ([0.0], torch.zeros(1, 4), "float"),
        ([True], torch.zeros(1, 4), "bool"),
        ([0, 1], torch.zeros(2, 1000), r"2 tasks × 4 classes, not \(2, 1000\)"),
        ([0], np.zeros((1, 4)), "not ndarray"),
    ],
)
def test_bad_batches(votes, index, logits, cause):
    with pytest.raises(waum.WaumError, match=cause):
        waum.MarginRecorder(votes).update(index, logits)


@pytest.fixture
def pictures():
    """Votes on img_0, img_1…, and a good network's logits in that order: dog, cat, bird, fox."""
    rng = np.random.default_rng(0)
    ids, names = [f"img_{n}" for n in range(200)], np.array(["dog", "cat", "bird", "fox"])
    y = rng.integers(4, size=200)
    answers = np.where(rng.random((200, 3)) < 0.8, y[:, None], rng.integers(4, size=(200, 3)))
    table = pd.DataFrame(names[answers], ids).stack().reset_index()
    votes = waum.Votes.from_frame(table.set_axis(["task", "worker", "label"], axis=1))
    logits = torch.tensor(3 * np.eye(4)[y] + rng.normal(size=(200, 4)))
    return votes, ids, names, logits, waum.Votes.from_matrix(answers)


def scores_of(votes, logits, **options):
    recorder = waum.MarginRecorder(votes, **options)
    recorder.update(range(len(logits)), logits)
    return recorder.scores()


@pytest.mark.filterwarnings("error::waum.WaumWarning")
def test_the_users_order_of_tasks_and_classes(pictures):
    votes, ids, names, logits, numbered = pictures
    expected = scores_of(numbered, logits).waum
    found = scores_of(votes, logits, task_ids=ids, classes=names).to_frame().set_index("task")
    assert found.loc[ids, "waum"].to_numpy() == pytest.approx(expected, abs=1e-5)
    # The data set has a picture, and the network a class, that got no vote.
    wider = nn.functional.pad(logits, (1, 0, 1, 0), value=-50)
    more = scores_of(votes, wider, task_ids=["new", *ids], classes=["other", *names])
    assert more.waum == pytest.approx(found["waum"].to_numpy(), abs=1e-5)


def test_an_order_in_doubt_is_named_at_once_and_a_wrong_one_gives_no_scores(pictures):
    votes, _, names, logits, _ = pictures
    with (
        pytest.warns(waum.WaumWarning, match="'img_1', 'img_10'.*task_ids=ids"),
        pytest.raises(waum.WaumError, match="better in the order.*'img_1', 'img_2'"),
    ):
        scores_of(votes, logits, classes=names)


@pytest.mark.parametrize(
    ("columns", "finding"),
    [([1, 2, 3, 0], "no better than chance"), ([0, 1, 3, 2], r"\['bird', 'fox'\] change places")],
)
def test_logits_in_another_order_are_noticed(pictures, columns, finding):
    votes, ids, names, logits, _ = pictures
    with pytest.warns(waum.WaumWarning, match=finding):
        scores_of(votes, logits[:, columns], task_ids=ids, classes=names)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task_ids": range(49)}, "task 49 has votes"),
        ({"task_ids": [*range(50), 3]}, "3 is used twice"),
        ({"task_ids": set(range(50))}, "not a set"),
        ({"classes": list("abcd")}, r"all of \[0, 1, 2, 3\]"),
    ],
)
def test_bad_orders(votes, options, cause):
    with pytest.raises(waum.WaumError, match=cause):
        waum.MarginRecorder(votes, **options)


def test_functions_for_the_margin_and_the_trust(pictures):
    *_, logits, votes = pictures
    own = scores_of(votes, logits, margin=waum.algorithm.margin, trust=lambda *_: 1)
    assert np.array_equal(own.aum, scores_of(votes, logits).aum)
    assert own.waum == pytest.approx(own.aum.reshape(-1, 3).mean(axis=1))
