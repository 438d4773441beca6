"""A sentence-embedding model run on this machine by ONNX Runtime."""

from __future__ import annotations

import hashlib
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from loom_cli.embedding.model_files import DEFAULT_MODEL as DEFAULT_MODEL
from loom_cli.embedding.model_files import INSTALL_ADVICE, ModelFiles, find_model
from loom_cli.embedding.recipe import Recipe, read_recipe, unsupported
from loom_cli.errors import EmbedderError

_SAMPLE_BYTES = 64 * 1024
# An ONNX file names its outputs after its weights, within this much of its end.
_TAIL_BYTES = 1024 * 1024
_POOLED_OUTPUT = "sentence_embedding"
_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
_E5_PROMPTS = ("query: ", "passage: ")
_PLAIN_RECIPES = [
    Recipe((pooling,), *prompts) for pooling in ("mean", "cls") for prompts in (("", ""), _E5_PROMPTS)
]


class LocalEmbedder:
    """Loads its model on first use."""

    def __init__(self, model: str) -> None:
        self._model = model
        self.min_similarity = 0.1

    @cached_property
    def _files(self) -> ModelFiles:
        return find_model(self._model)

    @cached_property
    def _recipe(self) -> Recipe:
        recipe = read_recipe(self._files.folder)
        is_e5 = re.search(r"\be5-", os.path.basename(self._model.rstrip("/\\")))
        # The E5 models were trained with these prompts, and do poorly without, but their files omit them.
        if is_e5 and not (recipe.query_prompt or recipe.passage_prompt):
            return recipe._replace(query_prompt=_E5_PROMPTS[0], passage_prompt=_E5_PROMPTS[1])
        return recipe

    @cached_property
    def name(self) -> str:
        """A hash of the recipe and samples of the weights, since a change in either changes the vectors."""
        recipe, model = self._recipe, self._files.model
        digest = hashlib.sha256(
            f"{model.stat().st_size}{recipe.passage_prompt}{recipe.poolings == ('cls',)}".encode()
        )
        # The digest above already tells the plain recipes apart. Adding to it would change their names,
        # and so discard the vectors that are stored under those.
        if recipe not in _PLAIN_RECIPES or self._pools_itself:
            digest.update(ascii((*recipe, self._pools_itself)).encode())
        for file in (model, *self._files.weights):
            size = file.stat().st_size
            for part in range(8):
                digest.update(_read(file, size * part // 8, _SAMPLE_BYTES))
        return f"local:{digest.hexdigest()[:16]}"

    @cached_property
    def _pools_itself(self) -> bool:
        """Whether the model has a pooled output. This reads the file's end, to avoid loading the model.

        A write that changes no passage needs the embedder's name, but not the model.
        """
        start = max(self._files.model.stat().st_size - _TAIL_BYTES, 0)
        return _POOLED_OUTPUT.encode() in _read(self._files.model, start, _TAIL_BYTES)

    @cached_property
    def _runtime(self) -> tuple[Any, Any, str]:
        """The session, the tokenizer, and the name of the output to take."""
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise EmbedderError(f"The local model cannot be run. {INSTALL_ADVICE}") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            session = onnxruntime.InferenceSession(str(self._files.model), options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no common class.
            raise EmbedderError(
                f"{self._files.model} cannot be loaded ({' '.join(str(error).split())[:400]}). "
                f"Get it again, with its {self._files.model.name}_data if it has one."
            ) from error
        return session, Tokenizer.from_file(str(self._files.tokenizer)).compile(), self._output(session)

    def _output(self, session: Any) -> str:
        unknown = [needed.name for needed in session.get_inputs() if needed.name not in _INPUTS]
        if unknown:
            raise unsupported(f"it needs the input '{unknown[0]}'")
        outputs = session.get_outputs()
        pooled = [one for one in outputs if one.name == _POOLED_OUTPUT and self._pools_itself]
        output = (pooled or outputs)[0]
        if self._recipe.other_modules and len(output.shape) != 2:
            raise unsupported(f"its ONNX export lacks its {self._recipe.other_modules[0]} module")
        return str(output.name)

    def embed(self, texts: list[str]) -> list[Any]:
        """Each text is run by itself, several at a time.

        A quantised model scales its numbers by the whole batch, so in a batch a text's vector
        would depend on its neighbours. Running alone also needs no padding.
        """
        texts = [self._recipe.passage_prompt + text for text in texts]
        first = [self._vector(text) for text in texts[:1]]  # Loads the model before threads start.
        if len(texts) < 2:
            return first
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return first + list(pool.map(self._vector, texts[1:]))

    def embed_query(self, text: str) -> Any:
        return self._vector(self._recipe.query_prompt + text)

    def _vector(self, text: str) -> Any:
        session, tokenizer, output_name = self._runtime
        import numpy as np
        from tokenizers import Truncation

        recipe = self._recipe
        text = text.lower() if recipe.lowers_case else text
        ids = tokenizer.encode(text, padding=None, truncation=Truncation(max_length=recipe.most_tokens)).ids
        given = dict(zip(_INPUTS, (ids, [1] * len(ids), [0] * len(ids), range(len(ids))), strict=True))
        inputs = {
            needed.name: np.array([given[needed.name]], np.int32 if "int32" in needed.type else np.int64)
            for needed in session.get_inputs()
        }
        output = session.run([output_name], inputs)[0][0].astype(np.float32)
        return output if output.ndim == 1 else recipe.pool(output)


def _read(file: Path, start: int, length: int) -> bytes:
    with file.open("rb") as opened:
        opened.seek(start)
        return opened.read(length)
