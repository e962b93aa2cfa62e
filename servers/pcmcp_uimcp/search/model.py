"""Where a model's two files are: in a folder, in the Hugging Face cache, or still on the hub. Neither is code."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pcmcp.errors import PcmcpError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_DIGESTS = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


class ModelFiles(NamedTuple):
    weights: Path
    tokenizer: Path

    def digests(self) -> tuple[str, ...]:
        return tuple(map(_digest, self))


def is_folder(model: str) -> bool:
    """Whether it is meant as one. A mistyped path must not be sent to the hub as a name."""
    return model.startswith((".", "~", "/")) or "\\" in model or model.count("/") != 1 or Path(model).is_dir()


def on_disk(model: str) -> ModelFiles | None:
    """Cheap enough for `status`: it imports nothing and reads no weights."""
    with suppress(OSError, ValueError, RuntimeError):  # the last: no such home folder
        folder = Path(model).expanduser() if is_folder(model) else _snapshot(model)
        for weights in _WEIGHTS:
            files = ModelFiles(folder / weights, folder / _TOKENIZER)
            if all(file.is_file() for file in files):
                return files
    return None


def obtain(model: str) -> ModelFiles:
    """Uses the network only for files that are missing, or that are the default model's and damaged."""
    files = on_disk(model)
    if files and is_intact(model, files):
        return files
    if is_folder(model):
        raise PcmcpError(f"{model} is not a folder with {_TOKENIZER} and model.onnx or onnx/model.onnx")
    files = _download(model, replace=files is not None)
    if not is_intact(model, files):
        raise PcmcpError(f"the files downloaded for {model} are not the expected ones")
    return files


def _download(model: str, *, replace: bool) -> ModelFiles:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    repository, revision = _repository(model)

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(repository, name, revision=revision, force_download=replace))

    try:
        for weights in _WEIGHTS:
            with suppress(RemoteEntryNotFoundError):
                return ModelFiles(fetch(weights), fetch(_TOKENIZER))
    except Exception as error:  # the client raises from several hierarchies, its HTTP library's among them
        raise PcmcpError(f"{model} could not be downloaded ({type(error).__name__})") from error
    raise PcmcpError(f"{model} has no ONNX weights with a {_TOKENIZER}")


def is_intact(model: str, files: ModelFiles) -> bool:
    return model != DEFAULT_MODEL or files.digests() == _DEFAULT_DIGESTS


def _repository(model: str) -> tuple[str, str]:
    repository, _, revision = model.partition("@")
    return repository, revision or (_DEFAULT_REVISION if model == DEFAULT_MODEL else "main")


def _snapshot(model: str) -> Path:
    """The cache's documented layout, read directly because the hub's client is slow to import."""
    setting = os.environ.get
    home = setting("HF_HOME", f"{setting('XDG_CACHE_HOME', '~/.cache')}/huggingface")
    cache = os.path.expandvars(setting("HF_HUB_CACHE", setting("HUGGINGFACE_HUB_CACHE", f"{home}/hub")))
    repository, revision = _repository(model)
    folder = Path(cache).expanduser() / f"models--{repository.replace('/', '--')}"
    branch = folder / "refs" / revision
    return folder / "snapshots" / (branch.read_text().strip() if branch.is_file() else revision)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
