"""Measures search quality on collections in BEIR form, through the public library.

python benchmarks/retrieval.py FOLDER... [--embedder none] [--keep DIR]
"""

from __future__ import annotations

import argparse
import json
import math
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import Stemmer
from beir import Document, Query, read_corpus, read_queries
from rank_bm25 import BM25Okapi

from loom_cli import Notebook
from loom_cli.limits import QUERY_CHARS
from loom_cli.text.languages import LANGUAGES, language_of

Ranker = Callable[[str], list[str]]

DEPTH = 10
READ_IN_A_RUN = 5


def ndcg(ranking: list[str], relevant: dict[str, int]) -> float:
    def gain(grades: list[int]) -> float:
        return sum(grade / math.log2(place + 2) for place, grade in enumerate(grades[:DEPTH]))

    return gain([relevant.get(one, 0) for one in ranking]) / gain(sorted(relevant.values(), reverse=True))


def recall(ranking: list[str], relevant: dict[str, int]) -> float:
    return len(set(ranking[:5]) & set(relevant)) / len(relevant)


def in_top_three(ranking: list[str], relevant: dict[str, int]) -> float:
    return not relevant.keys().isdisjoint(ranking[:3])


def report(name: str, ranker: Ranker, queries: list[Query]) -> None:
    rankings = [(ranker(query.text), query.relevant) for query in queries]
    scores = [mean(score(*pair) for pair in rankings) for score in (ndcg, recall, in_top_three)]
    print(f"{name:32}{scores[0]:9.4f}{scores[1]:10.4f}{scores[2]:8.4f}", flush=True)


def baselines(corpus: list[Document]) -> Iterator[tuple[str, Ranker]]:
    texts = [f"{document.title} {document.text}" for document in corpus]
    words = re.compile(r"\w+").findall
    okapi = BM25Okapi([words(text.lower()) for text in texts])
    ids = [document.id for document in corpus]
    yield "rank-bm25, plain words", lambda query: okapi.get_top_n(words(query.lower()), ids, DEPTH)
    try:
        import bm25s
    except ImportError:
        print("bm25s is not installed: pip install '.[benchmarks]'")
        return
    # Unlike loom, it is told the collection's language.
    language = Counter(map(language_of, texts)).most_common(1)[0][0] or "english"
    stopwords = LANGUAGES[language].words.split() if language != "english" else "en"
    tokenize = partial(
        bm25s.tokenize, stopwords=stopwords, stemmer=Stemmer.Stemmer(language), show_progress=False
    )
    index = bm25s.BM25()
    index.index(tokenize(texts), show_progress=False)

    def stemmed(query: str) -> list[str]:
        found, _ = index.retrieve(tokenize([query]), k=min(DEPTH, len(ids)), show_progress=False)
        return [ids[position] for position in found[0]]

    yield "bm25s, stemmed", stemmed


def build(folder: Path, corpus: list[Document]) -> dict[str, str]:
    """Write a note for each document, unless a kept folder has them. Returns the ids by slug."""
    known = folder / "ids.json"
    if not known.exists():
        if folder.exists() and any(folder.iterdir()):
            raise SystemExit(f"{folder} holds other files. Give --keep a new folder.")
        notebook = Notebook.open(folder, create=True, author="benchmark")
        slugs = [notebook.write(one.title.strip()[:1000] or "-", one.text).slug for one in corpus]
        known.write_text(json.dumps(dict(zip(slugs, (one.id for one in corpus), strict=True))))
    shutil.rmtree(folder / ".loom" / "outcomes", ignore_errors=True)
    return dict(json.loads(known.read_text()))


def simulate_runs(notebook: Notebook, ids: dict[str, str], queries: list[Query]) -> None:
    """An agent searches, reads from the top until a note is relevant, and succeeds if one was."""
    for query in queries:
        with notebook.run() as run:
            hits = notebook.search(query.text, mode="bm25", limit=READ_IN_A_RUN)
            run.attribute(success=any(ids[notebook.read(hit.slug).slug] in query.relevant for hit in hits))


def measure(collection: Path, folder: Path, embedder: str) -> None:
    corpus, queries = read_corpus(collection), read_queries(collection, "test")
    if not queries:
        raise SystemExit(f"{collection} has no judged test queries in qrels.tsv or qrels/test.tsv.")
    print(f"{collection.name}: {len(corpus):,} documents, {len(queries):,} queries")
    print(f"{'':32}{'nDCG@10':>9}{'recall@5':>10}{'top 3':>8}")
    ids = build(folder, corpus)
    notebook = Notebook.open(folder, author="benchmark", embedder=embedder)

    def search(mode: str, boost: bool, query: str) -> list[str]:
        hits = notebook.search(query[:QUERY_CHARS], mode=mode, limit=DEPTH, boost_relevance=boost)
        if hits.warnings:
            raise SystemExit(hits.warnings[0])
        return [ids[hit.slug] for hit in hits]

    modes = ["bm25"] if embedder == "none" else ["bm25", "semantic", "hybrid"]
    if embedder != "none":
        notebook.embed()
    rankers: list[tuple[str, Ranker]] = [
        *baselines(corpus),
        *((f"loom {mode}", partial(search, mode, False)) for mode in modes),
    ]
    for suffix, asked in (("", queries), (", misspelt", read_queries(collection, "typos"))):
        for name, ranker in rankers if asked else ():
            report(name + suffix, ranker, asked)
    if training := read_queries(collection, "train"):
        simulate_runs(notebook, ids, training)
        print(f"after {len(training):,} simulated runs:")
        for mode in modes[::2]:
            report(f"loom {mode} with the boost", partial(search, mode, True), queries)


def main() -> None:
    parser = argparse.ArgumentParser(description="The quality of each search mode, beside baselines.")
    parser.add_argument("folders", type=Path, nargs="+", help="collections in BEIR form")
    parser.add_argument("--embedder", default="local", help="as LOOM_EMBEDDER; 'none' measures keywords only")
    parser.add_argument(
        "--keep", type=Path, help="keep the notebooks and their vectors here, for the next run"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for collection in map(Path.resolve, options.folders):
            measure(collection, (options.keep or Path(scratch)) / collection.name, options.embedder)


if __name__ == "__main__":
    main()
