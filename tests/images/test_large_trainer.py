import copy

import numpy as np
import pytest
import torch
from torch import nn

import waum
from companion.images import large, store
from companion.images.large import Mode, predict, train_large
from companion.images.networks import build
from waum.scoring.areas import stacked_targets
from waum.train import Job, Recipe

RECIPE = Recipe(epochs=6, batch_size=8)  # 41 images: a last batch of one


def job_of(crowd):
    return Job(*stacked_targets(crowd.votes), seed=1)


def as_floats(pixels):
    return (pixels.transpose(0, 3, 1, 2).astype(np.float32) - 128) / 64


def smooth():
    """No ReLU or maximum, so that a rounding error stays one."""
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 4, 8, stride=8), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(64, 3))


def trained(crowd, network, mode=None, recipe=RECIPE, **options):
    train_large(network, crowd.x_train, job_of(crowd), recipe, mode or Mode(), **options)
    return predict(network, crowd.x_test, mode or Mode())


def test_it_learns_and_scores_as_identify_does(tinted):
    first, recorder, x = smooth(), waum.MarginRecorder(tinted.votes), as_floats(tinted.x_train)
    scores = waum.identify(
        x, tinted.votes, stacked=True, seed=1, model=first, recipe=RECIPE, record="batch"
    )
    trained(tinted, first, recorder=recorder)
    assert recorder.scores().waum == pytest.approx(scores.waum, abs=1e-4)


def test_the_best_epoch_is_kept_beside_the_last(tinted):
    network, wrong = smooth(), (tinted.y_valid + 1) % 3  # so that learning makes the loss worse

    def loss():
        logits = predict(network, tinted.x_valid, Mode())
        return nn.functional.cross_entropy(logits, torch.tensor(wrong)).item()

    valid = tinted.x_valid, wrong
    losses, best = train_large(network, tinted.x_train, job_of(tinted), RECIPE, Mode(), valid=valid)
    assert len(losses) == 6 and loss() == losses[-1]
    network.load_state_dict(best)
    assert loss() == min(losses) < losses[-1]


def test_the_real_resnet18_takes_a_few_steps(tinted):
    network = build("resnet18", 3, seed=0)
    before = copy.deepcopy(network.state_dict())
    assert sum(weights.numel() for weights in network.parameters()) == 11_176_512 + 513 * 3
    logits = trained(tinted, network, recipe=Recipe(epochs=1, batch_size=16))
    assert logits.shape == (30, 3) and logits.isfinite().all()
    assert not any(torch.equal(before[name], now) for name, now in network.state_dict().items())


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_half_precision_learns(tinted, tmp_path, monkeypatch, precision):
    monkeypatch.setattr(Mode, "precision", lambda _: precision)
    network, seen, path = smooth(), set(), tmp_path / "run.checkpoint"
    network[0].register_forward_hook(lambda _, __, out: seen.add(out.dtype))
    logits = trained(tinted, network, checkpoint=path)
    assert seen == {precision} and logits.dtype == torch.float32
    assert waum.accuracy(logits.softmax(dim=1), tinted.y_test) > 0.9
    assert ("scale" in store.load(path)["scaler"]) == (precision == torch.float16)


def test_each_device_gets_the_arithmetic_that_it_has(monkeypatch):
    capability = {"cuda:0": (7, 5), "cuda:1": (9, 0)}  # an RTX 2080 and an H100
    monkeypatch.setattr(torch.cuda, "get_device_capability", capability.get)
    assert Mode("cuda:0", half=True).precision() == torch.float16
    assert Mode("cuda:1", half=True).precision() == torch.bfloat16
    assert Mode("cuda:1").precision() == Mode("mps", half=True).precision() == torch.float32
    assert Mode("cuda:1").layout() == torch.channels_last != Mode("mps").layout()


def test_compiling_changes_no_number_and_happens_once_for_all_runs(tinted):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    plain = trained(tinted, smooth())
    for _ in range(3):
        assert torch.equal(trained(tinted, smooth(), Mode(compile=backend)), plain)
    assert len(graphs) == 1


def fails_to_compile(graph, inputs):
    raise RuntimeError("no Triton")


def fails_on_the_backward_pass(graph, inputs):
    def forward(*arguments):
        outputs = graph.forward(*arguments)
        outputs[0].register_hook(lambda gradient: fails_to_compile(graph, inputs))
        return outputs

    return forward


@pytest.mark.parametrize("backend", [fails_to_compile, fails_on_the_backward_pass])
def test_a_compiler_that_fails_only_costs_speed(tinted, backend):
    with pytest.warns(waum.WaumWarning, match="goes on without compiling"):
        logits = trained(tinted, smooth(), Mode(compile=backend))
    torch.compiler.reset()
    assert torch.equal(logits, trained(tinted, smooth()))


@pytest.mark.parametrize("damaged", [False, True])
def test_an_interrupted_run_ends_with_the_same_numbers(tinted, tmp_path, monkeypatch, damaged):
    monkeypatch.setattr(large, "WORK_PER_CHECKPOINT", 0)

    def run(checkpoint, stop_at=None):
        network, recorder, steps = build("small", 3, 0), waum.MarginRecorder(tinted.votes), []

        def count(module, _):
            steps.extend([1] * module.training)
            if len(steps) == stop_at:
                raise KeyboardInterrupt

        network.register_forward_pre_hook(count)
        valid = tinted.x_valid, tinted.y_valid
        logits = trained(tinted, network, valid=valid, recorder=recorder, checkpoint=checkpoint)
        return logits, recorder.scores().waum, len(steps)

    whole, path = run(None), tmp_path / "run.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        run(path, stop_at=18)  # in the fourth epoch, of five steps each
    if damaged:
        path.write_bytes(path.read_bytes()[:-100])
        with pytest.warns(waum.WaumWarning, match="damaged"):
            resumed = run(path)
    else:
        resumed = run(path)
    assert torch.equal(resumed[0], whole[0]) and np.array_equal(resumed[1], whole[1])
    assert resumed[2] == (30 if damaged else 15)


def test_divergence_is_an_error(tinted):
    with pytest.raises(waum.WaumError, match="diverged"):
        trained(tinted, smooth(), recipe=Recipe(epochs=3, batch_size=8, lr=1e30))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_the_store_reads_only_what_it_can_trust(tmp_path, monkeypatch):
    path = tmp_path / "a.result"
    assert store.load(path) is None
    store.save(path, {"values": torch.ones(1000)})
    assert store.load(path)["values"].sum() == 1000
    good = path.read_bytes()
    assert good.startswith(b"waum-store 1 a.result ")
    flipped = good[:2000] + bytes([good[2000] ^ 1]) + good[2001:]
    store.save(path, {"code": Trap(tmp_path / "ran")})
    pickled = path.read_bytes()
    store.save(tmp_path / "b.result", {})
    moved, newer = (tmp_path / "b.result").read_bytes(), good.replace(b"store 1", b"store 2")
    for content in [b"", flipped, pickled, moved, newer]:
        path.write_bytes(content)
        with pytest.warns(waum.WaumWarning, match="computed again"):
            assert store.load(path) is None
    assert not (tmp_path / "ran").exists()
    with pytest.raises(waum.WaumError, match="cannot be written"):
        store.save(path / "inside a file", {})
