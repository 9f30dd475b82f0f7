"""The pretrained networks: timm's for pictures, and sentence-transformers' for texts."""

import hashlib
import os
from collections.abc import Callable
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


def image_identity(backbone: str) -> str:
    """What the cache calls a timm model. A folder goes by its content, which may change."""
    if not os.path.isdir(backbone):
        if ":" in backbone or "/" in backbone.removeprefix("timm/"):
            raise WaumError(
                f"the backbone {backbone!r} is neither a timm model's name nor a folder"
            )
        return backbone.removeprefix("timm/")
    # With safetensors required, timm never falls back on a pickled checkpoint.
    files = [Path(backbone, "config.json"), Path(backbone, "model.safetensors")]
    for path in files:
        if not path.is_file():
            raise WaumError(f"the backbone's folder {backbone} has no {path.name}")
    return _digest(files)


def text_identity(backbone: str) -> str:
    """The same for a sentence-transformers model."""
    return _digest(sorted(Path(backbone).rglob("*.*"))) if os.path.isdir(backbone) else backbone


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, files):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _not_loaded(backbone: str, error: Exception, files: str) -> WaumError:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
    kind = WaumError if os.path.isdir(backbone) else MissingData
    return kind(
        f"the backbone {backbone!r} could not be loaded ({cause}). Without internet, give "
        f"--backbone a folder that holds {files}"
    )


def text_network(backbone: str, device: str) -> Network:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise WaumError("texts need an extra: pip install 'waum[text]'") from None
    from waum.train.devices import as_device

    place = str(as_device(device))
    disable_progress_bar()
    try:
        model = SentenceTransformer(backbone, device=place, model_kwargs={"use_safetensors": True})
    except Exception as error:  # the hub's, the network's and the weights' errors share no type
        raise _not_loaded(backbone, error, "a saved sentence-transformers model") from None

    def network(texts: list[str]) -> Vectors:
        vectors = model.encode(texts, batch_size=len(texts), show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    return network


def image_network(backbone: str, device: str, size: int | None) -> Network:
    try:
        import timm
    except ImportError:
        raise WaumError("images need an extra: pip install 'waum[images]'") from None
    import torch

    from waum.train.devices import as_device

    place = as_device(device)
    name = f"local-dir:{backbone}" if os.path.isdir(backbone) else backbone.removeprefix("timm/")
    if not os.path.isdir(backbone) and not timm.is_model(name):
        raise WaumError(f"timm has no model called {backbone!r}; the default is {BACKBONE!r}")
    try:
        model: Any = timm.create_model(name, pretrained=True, num_classes=0)
    except Exception as error:
        files = "a timm model's config.json and model.safetensors"
        raise _not_loaded(backbone, error, files) from None
    model = model.eval().to(place)
    config = timm.data.resolve_model_data_config(model)
    if size is not None:
        if model.pretrained_cfg.get("fixed_input_size") and size != config["input_size"][-1]:
            raise WaumError(f"{backbone!r} only takes the size {config['input_size'][-1]}")
        config["input_size"] = (3, size, size)
    prepare = timm.data.create_transform(**config)

    def network(images: list[Image.Image]) -> Vectors:
        batch = torch.stack([prepare(_squarish(image)) for image in images])
        with torch.inference_mode():
            return model(batch.to(place)).flatten(1).float().cpu().numpy()

    return network


def _squarish(image: Image.Image) -> Image.Image:
    """The middle of a long strip. It is all that is seen, and scaling the whole takes gigabytes."""
    width, height = (min(side, 2 * min(image.size)) for side in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))
