"""The pretrained networks: timm's for pictures, and sentence-transformers' for texts."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from waum.errors import MissingData, WaumError

Vectors = NDArray[np.float32]
Network = Callable[[list[Any]], Vectors]

BACKBONE = "resnet18.a1_in1k"
TEXT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
TIMM_FILES = ("config.json", "model.safetensors")  # with these, timm never loads a pickle


def identity(backbone: str, required: Sequence[str] = ()) -> str:
    """What the cache calls a model. A folder goes by its content, which may change."""
    folder = Path(backbone)
    if not folder.is_dir():
        return backbone.removeprefix("timm/")
    for name in required:
        if not (folder / name).is_file():
            raise WaumError(f"the backbone's folder {backbone} has no {name}")
    files = [folder / name for name in required] or sorted(folder.rglob("*.*"))
    digests = [hashlib.sha256(file.read_bytes()).digest() for file in files if file.is_file()]
    return hashlib.sha256(b"".join(digests)).hexdigest()


def text_network(backbone: str, device: str) -> Network:
    from waum.train.devices import as_device

    place = str(as_device(device))
    with _loading(backbone, "sentence-transformers"):
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        model = SentenceTransformer(backbone, device=place, model_kwargs={"use_safetensors": True})
    encode: Any = partial(model.encode, batch_size=64, show_progress_bar=False)
    return lambda texts: np.asarray(encode(texts), np.float32)


def image_network(backbone: str, device: str, size: int | None) -> Network:
    """A square picture is prepared as timm prepares it. Any other is squeezed in whole."""
    import torch

    from waum.train.devices import as_device

    place, name = as_device(device), backbone.removeprefix("timm/")
    with _loading(backbone, "timm"):
        import timm

        if os.path.isdir(backbone):
            name = f"local-dir:{backbone}"
        elif not timm.is_model(name):
            raise WaumError(f"timm has no model called {backbone!r}; the default is {BACKBONE!r}")
        model: Any = timm.create_model(name, pretrained=True, num_classes=0).eval().to(place)
    config = timm.data.resolve_model_data_config(model)
    if size is not None:
        if model.pretrained_cfg.get("fixed_input_size") and size != config["input_size"][-1]:
            raise WaumError(f"{backbone!r} only takes the size {config['input_size'][-1]}")
        config["input_size"] = (3, size, size)
    square = timm.data.create_transform(**config)
    whole = timm.data.create_transform(**config | {"crop_pct": 1.0, "crop_mode": "squash"})

    @torch.inference_mode()
    def network(images: list[Image.Image]) -> Vectors:
        batch = [(square if image.width == image.height else whole)(image) for image in images]
        return model(torch.stack(batch).to(place)).flatten(1).float().cpu().numpy()

    return network


@contextmanager
def _loading(backbone: str, package: str) -> Iterator[None]:
    try:
        yield
    except WaumError:
        raise
    except ImportError as error:
        raise WaumError(f"embedding needs `pip install {package}` ({error})") from None
    except Exception as error:  # the hub's, the network's and the weights' errors share no type
        cause = str(error).strip().partition("\n")[0][:200]
        kind = WaumError if os.path.isdir(backbone) else MissingData
        raise kind(
            f"the backbone {backbone!r} could not be loaded ({cause}). Without internet, give "
            f"--backbone a folder that holds a saved {package} model"
        ) from None
