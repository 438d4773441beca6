"""Local models: tiny ONNX graphs whose right vectors can be worked out, with the real tokenizer."""

import json
import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest

from loom_cli import EmbedderError
from loom_cli.embedding.local_model import DEFAULT_MODEL, LocalEmbedder
from loom_cli.embedding.model_files import find_model

TABLE = np.random.default_rng(0).normal(size=(30522, 4)).astype("<f4")
# The tokens of "a b c", between those that start and end a text.
IDS = [101, 1037, 1038, 1039, 102]
TOKENS = TABLE[IDS]
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
LENGTH = "sentence_bert_config.json"
DENSE = {"modules.json": [{"type": f"sentence_transformers.models.{kind}"} for kind in ("Pooling", "Dense")]}


def message(*fields):
    """Protocol Buffers, from pairs of a field's number and its value."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)

    def field(number, value):
        if isinstance(value, int):
            return varint(number * 8) + varint(value)
        data = value.encode() if isinstance(value, str) else value
        return varint(number * 8 + 2) + varint(len(data)) + data

    return b"".join(field(*one) for one in fields)


def onnx(second_input=None, outside=False, pooled=False):
    """Looks tokens up in TABLE, and adds the rows of a second input. `pooled` adds their minimum."""

    def value(name, element, rank):
        shape = message(*((1, message((2, f"{name}{axis}"))) for axis in range(rank)))
        return message((1, name), (2, message((1, message((1, element), (2, shape))))))

    def node(operator, inputs, output, *attributes):
        return 1, message(*((1, name) for name in inputs), (2, output), (4, operator), *attributes)

    place = [(13, message((1, "location"), (2, "model.onnx_data"))), (14, 1)]
    table = message(
        (1, len(TABLE)), (1, 4), (2, 1), (8, "table"), *(place if outside else [(9, TABLE.tobytes())])
    )
    inputs = ["input_ids", *filter(None, [second_input])]
    graph = [node("Gather", ["table", name], f"{name} rows") for name in inputs]
    graph += [node("Sum", [f"{name} rows" for name in inputs], "tokens"), (2, "tiny"), (5, table)]
    graph += [*((11, value(name, 7, 2)) for name in inputs), (12, value("tokens", 1, 3))]
    if pooled:
        axes, flat = message((1, "axes"), (8, 1), (20, 7)), message((1, "keepdims"), (3, 0), (20, 2))
        graph += [node("ReduceMin", ["tokens"], "sentence_embedding", (5, axes), (5, flat))]
        graph += [(12, value("sentence_embedding", 1, 2))]
    return message((1, 8), (7, message(*graph)), (8, message((2, 13))))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    shutil.copy(find_model(DEFAULT_MODEL).tokenizer, folder)
    return folder


def model(folder, files):
    for name, content in {"model.onnx": onnx(), **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return LocalEmbedder(str(folder))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({POOLING: {"pooling_mode": "cls"}}, TOKENS[0]),
        ({POOLING: {"pooling_mode_cls_token": True}}, TOKENS[0]),
        ({POOLING: {"pooling_mode": "lasttoken", "pooling_mode_mean_tokens": True}}, TOKENS[-1]),
        ({POOLING: {"pooling_mode_lasttoken": True, "pooling_mode_mean_tokens": False}}, TOKENS[-1]),
        ({POOLING: {"pooling_mode": "weightedmean"}}, [1, 2, 3, 4, 5] @ TOKENS / 15),
        ({POOLING: {"pooling_mode": "mean_sqrt_len_tokens"}}, TOKENS.sum(0) / 5**0.5),
        ({POOLING: {"pooling_mode": ["mean", "cls"]}}, [*TOKENS.mean(0), *TOKENS[0]]),
        (
            {POOLING: {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}},
            [*TOKENS.max(0), *TOKENS.mean(0)],
        ),
        (
            {
                "modules.json": [{"type": "a.Pooling", "path": "2_Pooling"}, {"type": "a.Normalize"}],
                "2_Pooling/config.json": {"pooling_mode": "max"},
            },
            TOKENS.max(0),
        ),
        ({LENGTH: {"max_seq_length": 4}}, TOKENS[[0, 1, 2, 4]].mean(0)),
        ({"tokenizer_config.json": {"model_max_length": 4}}, TOKENS[[0, 1, 2, 4]].mean(0)),
        ({PROMPTS: {"prompts": {"passage": "a "}}}, TABLE[[*IDS, 1037]].mean(0)),
        ({PROMPTS: {"prompts": {"any": "b "}, "default_prompt_name": "any"}}, TABLE[[*IDS, 1038]].mean(0)),
        ({"model.onnx": onnx("position_ids")}, (TOKENS + TABLE[:5]).mean(0)),
        ({"model.onnx": onnx(outside=True), "model.onnx_data": (-TABLE).tobytes()}, -TOKENS.mean(0)),
        ({"model.onnx": onnx(pooled=True)}, TOKENS.min(0)),
        ({"model.onnx": onnx(pooled=True), **DENSE}, TOKENS.min(0)),
    ],
)
def test_a_setting_is_followed_and_makes_another_space(folder, files, expected):
    plain = model(folder, {}).name
    embedder = model(folder, files)
    assert embedder.embed(["a b c"])[0] == pytest.approx(expected, abs=1e-5)
    assert embedder.name != plain


def test_a_query_has_its_own_prompt(folder):
    plain = model(folder, {}).name
    embedder = model(folder, {PROMPTS: {"prompts": {"query": "a ", "document": ""}}})
    assert embedder.embed_query("b c") == pytest.approx(TOKENS.mean(0))
    assert embedder.embed(["a b c"])[0] == pytest.approx(TOKENS.mean(0))
    assert embedder.name != plain


def test_a_model_may_read_more_than_usual(folder):
    text = "a " * 300 + "b"
    assert model(folder, {}).embed_query(text) == pytest.approx(TABLE[[101, *[1037] * 254, 102]].mean(0))
    longer = model(folder, {LENGTH: {"max_seq_length": 512}})
    assert longer.embed_query(text) == pytest.approx(TABLE[[101, *[1037] * 300, 1038, 102]].mean(0))


def test_other_weights_beside_the_same_graph_are_another_space(folder):
    graph = {"model.onnx": onnx(outside=True)}
    assert (
        len({model(folder, {**graph, "model.onnx_data": one.tobytes()}).name for one in (TABLE, -TABLE)}) == 2
    )


def test_vectors_that_are_still_right_keep_their_name(folder):
    assert LocalEmbedder(DEFAULT_MODEL).name == "local:493dde862ee0ca3c"  # As 1.0.0 named it.
    usual = {POOLING: {"pooling_mode_mean_tokens": True}, LENGTH: {"max_seq_length": 256}}
    assert model(folder, {}).name == model(folder, usual).name


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({POOLING: {"pooling_mode": "attention"}}, "attention"),
        ({POOLING: {"pooling_mode_median": True}}, "pooling_mode_median"),
        ({POOLING: {"include_prompt": False}, PROMPTS: {"prompts": {"query": "a"}}}, "include_prompt"),
        ({POOLING: b"{"}, "config.json cannot be read"),
        ({LENGTH: {"max_seq_length": "long"}}, "max_seq_length"),
        (DENSE, "Dense"),
        ({"model.onnx": onnx("past_key_values.0.key")}, "past_key_values"),
        ({"model.onnx": onnx(outside=True)}, "model.onnx_data"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(folder, files, named):
    with pytest.raises(EmbedderError, match=named):
        model(folder, files).embed(["a"])


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Serves `folder` into a cache laid out as the hub's client does it, with links to blobs."""
    repository = tmp_path / "hub/models--some--model"
    hub = SimpleNamespace(listings=0, is_up=True)

    def listing(name, **_):
        hub.listings += 1
        if not hub.is_up:
            raise ConnectionError("offline")
        names = [file.relative_to(folder).as_posix() for file in folder.rglob("*.*")]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in names])

    def download(name, file, **_):
        link, blob = repository / "snapshots/abc" / file, repository / "blobs" / file.encode().hex()
        for parent in (link.parent, blob.parent, repository / "refs"):
            parent.mkdir(parents=True, exist_ok=True)
        (repository / "refs/main").write_text("abc")
        if not link.exists():
            link.symlink_to(shutil.copy(folder / file, blob))
        return str(link)

    hub.download = download
    monkeypatch.setenv("HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(huggingface_hub, "model_info", listing)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return hub


@pytest.mark.needs("symbolic links")
def test_weights_and_settings_are_downloaded_once(folder, hub):
    files = {"onnx/model.onnx": onnx(outside=True), "onnx/model.onnx_data": TABLE.tobytes()}
    model(folder, {**files, PROMPTS: {"prompts": {"query": "a "}}})
    for _ in range(2):
        assert LocalEmbedder("some/model").embed_query("b c") == pytest.approx(TOKENS.mean(0))
    assert hub.listings == 1


def test_a_model_cached_without_its_settings_works_offline_and_gets_them_later(folder, hub):
    model(folder, {PROMPTS: {"prompts": {"query": "a "}}})
    for file in ("model.onnx", "tokenizer.json"):
        hub.download("some/model", file)
    hub.is_up = False
    assert LocalEmbedder("some/model").embed_query("a b c") == pytest.approx(TOKENS.mean(0))
    hub.is_up = True
    assert LocalEmbedder("some/model").embed_query("b c") == pytest.approx(TOKENS.mean(0))


def test_do_lower_case_lowers_the_text_for_a_tokenizer_that_does_not(folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokenizer["normalizer"]["lowercase"] = False
    assert not np.allclose(model(folder, {"tokenizer.json": tokenizer}).embed(["A B C"])[0], TOKENS.mean(0))
    assert np.allclose(model(folder, {LENGTH: {"do_lower_case": True}}).embed(["A B C"])[0], TOKENS.mean(0))
