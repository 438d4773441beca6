"""Reads a local model's recipe: the pooling, prompts and limits in its Sentence Transformers files."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from loom_cli.errors import EmbedderError

_MODULES = "modules.json"
_POOLING = "1_Pooling/config.json"
_PROMPTS = "config_sentence_transformers.json"
_TRANSFORMER = "sentence_bert_config.json"
_TOKENIZER = "tokenizer_config.json"
SETTINGS = (_MODULES, _POOLING, _PROMPTS, _TRANSFORMER, _TOKENIZER)

USUAL_TOKENS = 256
# No passage is this long. It limits long queries, since memory grows with the square of the length.
_MOST_TOKENS = 2048


def _weighted_mean(tokens: Any) -> Any:
    import numpy as np

    return np.average(tokens, axis=0, weights=np.arange(1, len(tokens) + 1))


#: For each pooling, its key in older config files and its function. If a model uses several, their results
#: are concatenated in this order, unless its config lists them in another.
_POOLINGS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "cls": ("pooling_mode_cls_token", lambda tokens: tokens[0]),
    "max": ("pooling_mode_max_tokens", lambda tokens: tokens.max(axis=0)),
    "mean": ("pooling_mode_mean_tokens", lambda tokens: tokens.mean(axis=0)),
    "mean_sqrt_len_tokens": (
        "pooling_mode_mean_sqrt_len_tokens",
        lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    ),
    "weightedmean": ("pooling_mode_weightedmean_tokens", _weighted_mean),
    "lasttoken": ("pooling_mode_lasttoken", lambda tokens: tokens[-1]),
}


class Recipe(NamedTuple):
    poolings: tuple[str, ...] = ("mean",)
    query_prompt: str = ""
    passage_prompt: str = ""
    most_tokens: int = USUAL_TOKENS
    lowers_case: bool = False
    #: Further layers, such as Dense. The model can be run only if its ONNX export includes them.
    other_modules: tuple[str, ...] = ()

    def pool(self, tokens: Any) -> Any:
        import numpy as np

        return np.concatenate([_POOLINGS[name][1](tokens) for name in self.poolings])


def unsupported(what: str) -> EmbedderError:
    return EmbedderError(
        f"loom cannot run this model: {what}. Choose another, or serve it and use openai:MODEL."
    )


def read_recipe(folder: Path) -> Recipe:
    """Raises EmbedderError for a setting that is damaged, or that loom would not follow."""
    modules = {
        str(module.get("type")).rpartition(".")[2]: module.get("path")
        for module in _read(folder / _MODULES, list)
        if isinstance(module, dict)
    }
    pooling_folder = modules.get("Pooling")
    pooling = _read(folder / (f"{pooling_folder}/config.json" if pooling_folder else _POOLING), dict)
    query_prompt, passage_prompt = _prompts(_read(folder / _PROMPTS, dict))
    if pooling.get("include_prompt") is False and (query_prompt or passage_prompt):
        raise unsupported("its pooling has include_prompt set to false")
    transformer = _read(folder / _TRANSFORMER, dict)
    return Recipe(
        _poolings(pooling),
        query_prompt,
        passage_prompt,
        _length(transformer, "max_seq_length", _MOST_TOKENS)
        # The tokenizer's limit is often what the architecture allows, and more than the model was trained on.
        or _length(_read(folder / _TOKENIZER, dict), "model_max_length", USUAL_TOKENS)
        or USUAL_TOKENS,
        bool(transformer.get("do_lower_case")),
        tuple(kind for kind in modules if kind not in ("Transformer", "Pooling", "Normalize")),
    )


def _read(file: Path, shape: type) -> Any:
    try:
        value = json.loads(file.read_bytes())
    except FileNotFoundError:
        return shape()
    except (OSError, ValueError):
        value = None
    if not isinstance(value, shape):
        raise EmbedderError(f"The model's file {file} cannot be read. Mend it, or get the model again.")
    return value


def _poolings(config: dict[str, Any]) -> tuple[str, ...]:
    by_key = {key: name for name, (key, _) in _POOLINGS.items()}
    keys = [*by_key, *(key for key in config if key.startswith("pooling_mode_") and key not in by_key)]
    chosen = config.get("pooling_mode") or [by_key.get(key, key) for key in keys if config.get(key)] or "mean"
    names = tuple(map(str, chosen if isinstance(chosen, list) else [chosen]))
    unknown = [name for name in names if name not in _POOLINGS]
    if unknown:
        raise unsupported(f"its pooling is '{unknown[0]}'")
    return names


def _prompts(config: dict[str, Any]) -> tuple[str, str]:
    prompts = config.get("prompts") or {}
    if not isinstance(prompts, dict):
        raise unsupported(f"the prompts in its {_PROMPTS} have no names")

    def first(*names: str) -> str:
        return str(next(filter(None, map(prompts.get, (*names, config.get("default_prompt_name")))), ""))

    return first("query"), first("document", "passage", "corpus")


def _length(config: dict[str, Any], key: str, most: int) -> int | None:
    length = config.get(key)
    if length is None:
        return None
    if not isinstance(length, int | float) or not length > 2:
        raise unsupported(f"its {key} is {length!r}")
    return int(min(length, most))
