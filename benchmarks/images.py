"""Time the image trainer against a plain DataLoader loop, and the cost of a MarginRecorder.

    python benchmarks/images.py trainer
    python benchmarks/images.py recorder

docs/images.md and docs/recorder.md say how to read the output.
"""

import argparse
import copy
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset

import waum
from companion.images import cifar10h
from companion.images.experiment import settings
from companion.images.networks import NETWORKS, build
from companion.images.runs import ImageTrainer
from waum.train import Job
from waum.train.plain import sgd


def clock(device):
    if device.startswith("cuda"):
        torch.cuda.synchronize(device)
    return time.perf_counter()


def plain_loop(crowd, job, setup, workers):
    """The usual loop, in float32. Its images are scaled once, which is in its favour."""
    device, recipe = setup.mode.device, setup.recipe

    def loader(pixels, *targets, **options):
        inputs = (torch.tensor(pixels).permute(0, 3, 1, 2).contiguous() - 128.0) / 64
        return DataLoader(TensorDataset(inputs, *targets), pin_memory=device != "cpu", **options)

    @torch.no_grad()
    def logits(batches):
        return torch.cat([network.eval()(inputs.to(device)) for (inputs,) in batches]).cpu()

    torch.manual_seed(job.seed)
    network = build(setup.model, crowd.votes.n_classes, job.seed).to(device)
    optimiser, best = sgd(network, recipe), (np.inf, None)
    options = {"shuffle": True, "num_workers": workers, "persistent_workers": workers > 0}
    options["drop_last"] = len(job.rows) % recipe.batch_size == 1
    train = loader(
        crowd.x_train, torch.tensor(job.targets), batch_size=recipe.batch_size, **options
    )
    valid = loader(crowd.x_valid, batch_size=500)
    for epoch in range(recipe.epochs):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate(epoch)
        network.train()
        for inputs, targets in train:
            optimiser.zero_grad()
            outputs = network(inputs.to(device, non_blocking=True))
            cross_entropy(outputs, targets.to(device, non_blocking=True)).backward()
            optimiser.step()
        loss = cross_entropy(logits(valid), torch.tensor(crowd.y_valid)).item()
        if loss < best[0]:
            best = loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(best[1])
    return logits(loader(crowd.x_test, batch_size=500)).softmax(dim=1)


def our_loop(crowd, job, setup):
    """A run of Table 4, with its compilation, its checkpoints and its cache entry."""
    with tempfile.TemporaryDirectory() as cache:
        return ImageTrainer(crowd, setup, Path(cache)).learn({"ours": job})[0]["best"]


def trainer(options, setup):
    files = options.votes, options.images, options.test_images
    crowd, stand_in = cifar10h.load(*files, options.n_images, options.n_test)
    labels, device = waum.naive_soft(crowd.votes), setup.mode.device
    print(f"{crowd}, {setup.recipe.epochs} epochs. {stand_in}")
    loops = {
        "ours": lambda job: our_loop(crowd, job, setup),
        "plain": lambda job: plain_loop(crowd, job, setup, options.workers),
    }
    seconds = {name: [] for name in loops}
    for seed in range(options.repeats):
        for name, loop in loops.items():
            start = clock(device)
            proba = loop(Job(labels.rows, labels.proba, seed))
            seconds[name].append(clock(device) - start)
            tested = waum.accuracy(proba.numpy(), crowd.y_test)
            print(f"seed {seed} {name:5} {seconds[name][-1]:7.1f} s  test accuracy {tested:.3f}")
    ours, plain = np.median(seconds["ours"]), np.median(seconds["plain"])
    print(f"medians: ours {ours:.1f} s, plain {plain:.1f} s, ratio {plain / ours:.2f}")


def recorder(options, setup):
    """A crowd of CIFAR-10H's size, on noise: neither time depends on what the pictures show."""
    device, n_tasks, rng = setup.mode.device, 9500, np.random.default_rng(0)
    task = np.repeat(np.arange(n_tasks), 50)
    answers = rng.integers(2571, size=len(task)), rng.integers(10, size=len(task))
    votes = waum.Votes(task, *answers, np.arange(n_tasks), np.arange(2571), np.arange(10))
    batches = torch.randperm(n_tasks).split(64)
    network = build(setup.model, 10, 0).to(device)
    optimiser, recording = sgd(network, setup.recipe), waum.MarginRecorder(votes)
    inputs, targets = torch.randn(64, 3, 32, 32).to(device), torch.randint(10, (64,)).to(device)
    outputs = network(inputs)

    def learn(index):
        optimiser.zero_grad()
        logits = network(inputs[: len(index)])
        cross_entropy(logits, targets[: len(index)]).backward()
        optimiser.step()
        return logits

    def epoch(step, some):
        start = clock(device)
        for index in some:
            step(index)
        return (clock(device) - start) * len(batches) / len(some)

    some = batches[: options.steps]
    cases = {
        "training": (learn, some),
        "training and recording": (lambda index: recording.update(index, learn(index)), some),
        "recording": (lambda index: recording.update(index, outputs[: len(index)]), batches),
    }
    rounds = [[epoch(*case) for case in cases.values()] for _ in range(options.repeats + 1)]
    seconds = np.median(rounds[1:], axis=0)  # the first round warms up
    for name, each in zip(cases, seconds, strict=True):
        print(f"{name:23} {each:9.4f} s an epoch, {each / seconds[0]:8.3%} of training")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["trainer", "recorder"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--model", choices=list(NETWORKS), default="resnet18")
    parser.add_argument("--epochs", type=int, default=150)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--compile", help="a backend of torch.compile, or 'none'")
    parser.add_argument("--workers", type=int, default=2, help="of the plain loop's DataLoader")
    parser.add_argument("--steps", type=int, help="recorder: time this many steps of each epoch")
    for name in ("votes", "images", "test-images"):
        parser.add_argument(f"--{name}", default="", help="as in the notebook")
    for name in ("n-images", "n-test"):
        parser.add_argument(f"--{name}", type=int, help="as in the notebook")
    options = parser.parse_args()
    setup = settings(options.device, options.model, options.epochs)
    mode = setup.mode
    if options.compile:
        mode = replace(mode, compile=None if options.compile == "none" else options.compile)
    if mode.device == "cpu":
        torch.set_num_threads(1)  # as our runs do, which go one to a core
    name = torch.cuda.get_device_name(mode.device) if "cuda" in mode.device else mode.device
    print(f"{options.model} on {name}, torch {torch.__version__}, {mode}")
    try:
        benchmark = trainer if options.what == "trainer" else recorder
        benchmark(options, replace(setup, mode=mode))
    except waum.WaumError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
