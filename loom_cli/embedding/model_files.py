"""Finds a local model's files: in a folder, in the Hugging Face cache, or by downloading them."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loom_cli.embedding.recipe import SETTINGS
from loom_cli.errors import EmbedderError, how_to_add
from loom_cli.hints import Command, hint
from loom_cli.workspace import deadline

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
INSTALL_ADVICE = "Install loom with the `semantic` extra. " + how_to_add("semantic")

_MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_LISTING_SECONDS = 10


class ModelFiles(NamedTuple):
    folder: Path
    model: Path
    tokenizer: Path

    @property
    def weights(self) -> list[Path]:
        """The files in which a large model keeps its weights."""
        return sorted(
            file for file in self.model.parent.iterdir() if _holds_weights(file.name, self.model.name)
        )


def _holds_weights(file: str, model: str) -> bool:
    return file.startswith((f"{model}_data", f"{model}.data"))


def find_model(name: str) -> ModelFiles:
    """The files of a model. Only one that is neither a folder nor cached is downloaded."""
    folder = Path(os.path.expanduser(name))
    if folder.is_dir() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        if files := _files_in(folder):
            return files
        raise EmbedderError(
            f"'{name}' is not a folder with {_TOKENIZER} and model.onnx. Name one, or a model as OWNER/NAME."
        )
    files = _cached(name)
    if files is None:
        return _download(name)
    # The cache may hold only some of a model's files. The default model needs no settings.
    if name != DEFAULT_MODEL and not all(_is_cached_or_absent(files.folder, file) for file in SETTINGS):
        with suppress(EmbedderError):  # Offline, the cached files have to do.
            return _download(name, files.folder.name)
    return files


def _files_in(folder: Path) -> ModelFiles | None:
    model = next((folder / name for name in _MODEL_FILES if (folder / name).is_file()), None)
    return (
        ModelFiles(folder, model, folder / _TOKENIZER) if model and (folder / _TOKENIZER).is_file() else None
    )


def _cached(name: str) -> ModelFiles | None:
    # This is the hub's documented layout. Importing its client takes longer than a whole search.
    user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or f"{user_cache}/huggingface"
    hub = Path(os.path.expanduser(os.environ.get("HF_HUB_CACHE") or f"{home}/hub"))
    repository = hub / f"models--{name.replace('/', '--')}"
    try:
        return _files_in(repository / "snapshots" / (repository / "refs" / "main").read_text().strip())
    except OSError:
        return None


def _absence_marker(snapshot: Path, file: str) -> Path:
    """The file by which the hub's cache records that a revision of a model lacks `file`."""
    return snapshot.parent.parent / ".no_exist" / snapshot.name / file


def _is_cached_or_absent(snapshot: Path, file: str) -> bool:
    return (snapshot / file).exists() or _absence_marker(snapshot, file).exists()


def _download(name: str, revision: str | None = None) -> ModelFiles:
    if deadline.is_on():
        raise EmbedderError(f"The model {name} is not downloaded yet." + hint(" Run {}.", Command("embed")))
    try:
        from huggingface_hub import hf_hub_download, model_info
    except ImportError:
        raise EmbedderError(f"The local model cannot be downloaded. {INSTALL_ADVICE}") from None
    try:
        info = model_info(name, revision=revision, timeout=_LISTING_SECONDS)
        listed = [file.rfilename for file in info.siblings or ()]
        model = next((file for file in _MODEL_FILES if file in listed), None)
        if model and _TOKENIZER in listed:
            snapshot = Path(hf_hub_download(name, _TOKENIZER, revision=revision)).parent
            weights = [file for file in listed if _holds_weights(file, model)]
            settings = [file for file in listed if file in SETTINGS or file.endswith("_Pooling/config.json")]
            # The model comes last, so that an interrupted download does not look complete.
            for file in (*weights, *settings, model):
                hf_hub_download(name, file, revision=revision)
            for absent in (_absence_marker(snapshot, file) for file in SETTINGS if file not in listed):
                absent.parent.mkdir(parents=True, exist_ok=True)
                absent.touch()
            return ModelFiles(snapshot, snapshot / model, snapshot / _TOKENIZER)
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        cause = str(error).strip().partition("\n")[0]
        raise EmbedderError(
            f"The model {name} could not be downloaded ({cause}). Check the name and the network, "
            "or use local:FOLDER."
        ) from error
    raise EmbedderError(f"The model {name} has no ONNX export with a {_TOKENIZER}. Choose one that has.")
