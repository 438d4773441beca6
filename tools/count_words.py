"""Counts how often people use each word when they talk to a coding agent, for `search/background.py`.

pip install wordfreq
python -m tools.count_words PROMPTS TEXTS TEXTS... > loom_cli/search/word_frequencies.txt

PROMPTS has a JSON list of prompts on each line. Each TEXTS is the writing of one software project:
a folder of Markdown, or one in BEIR form.
"""

from __future__ import annotations

import argparse
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import geometric_mean

import wordfreq

from loom_cli.search.background import OTHER_SCRIPTS, is_latin
from loom_cli.text.analyser import query_terms
from loom_cli.text.languages import ENGLISH, LANGUAGES

HEADER = """\
# How often a word occurs in a million words of developers' talk. Made by tools/count_words.py.
# Each line is a language, that number, and the stems that have it.
# These figures are under CC BY-SA 4.0. They were counted from:
#   wordfreq 3.1 by Robyn Speer (github.com/rspeer/wordfreq, CC BY-SA 4.0), which draws on Wikipedia,
#     Google Books Ngrams, OpenSubtitles, SUBTLEX by Marc Brysbaert and others, and more that it lists
#   the prompts published with entireio/cli (MIT)
#   Hadoop's bug reports in GitBugs (av9ash/gitbugs, CC BY 4.0), and dendronhq/dendron-site (MIT)
"""
# The weights of the three sources of English. Other languages have only the last.
PROMPTS, TECHNICAL, GENERAL = 0.5, 0.3, 0.6
LEAST_FREQUENCY = 6e-6
FOREIGN_WORDS = 1500
# The prompts come from one project, and nobody else says these so often. The list is model-labelled.
PROJECT_WORDS = """active attribution bugbot checkpoint condense ent entire entireio gemini hook jsonl
    linear metadata mise multisession opencode optout posthog rewind session shadow strategy superpowers
    telemetry trailer transcript troy wingman"""
OPENING_CHARS = 1000


def shares(texts: Iterable[str]) -> dict[str, float]:
    """A word counts once in each text, and not at all if only one text has it."""
    counts = Counter(term for text in texts for term in query_terms(text))
    total = counts.total()
    return {term: count / total for term, count in counts.items() if count > 1 and term.isalpha()}


def openings(folder: Path) -> Iterator[str]:
    if (folder / "corpus.jsonl").is_file():
        for line in (folder / "corpus.jsonl").read_text("utf-8").splitlines():
            document = json.loads(line)
            yield f"{document['title']} {document['text']}"[:OPENING_CHARS]
    for path in sorted(folder.rglob("*.md")):
        yield path.read_text("utf-8").split("---\n", 2)[-1][:OPENING_CHARS]


def in_general(code: str, most_words: int | None = None) -> dict[str, float]:
    frequencies: dict[str, float] = {}
    for word, frequency in list(wordfreq.get_frequency_dict(code, "small").items())[:most_words]:
        for term in filter(str.isalpha, query_terms(word)):
            frequencies[term] = frequencies.get(term, 0) + frequency
    return frequencies


def english(prompts: Path, projects: list[Path]) -> dict[str, float]:
    lines = prompts.read_text("utf-8").splitlines()
    typed = shares(prompt for line in lines for prompt in json.loads(line))
    for term in query_terms(PROJECT_WORDS):
        typed.pop(term, None)
    # A word that only one project uses is left out, and one that it favours counts less.
    written = [shares(openings(folder)) for folder in projects]
    common = set.intersection(*map(set, written))
    technical = {term: geometric_mean(one[term] for one in written) for term in common}
    mixed: dict[str, float] = {}
    for weight, source in ((PROMPTS, typed), (TECHNICAL, technical), (GENERAL, in_general("en"))):
        for term, frequency in source.items():
            mixed[term] = mixed.get(term, 0) + weight * frequency
    # People count in prompts, and the sources are asked only for words.
    return mixed | {str(digit): typed["first"] for digit in range(10)}


def other_languages() -> dict[str, dict[str, float]]:
    """Words in other scripts share one table, since they cannot be taken for English."""
    names = {facts.code: name for name, facts in LANGUAGES.items()}
    names |= {"nb": names["no"], "sh": names["sr"]}
    tables: dict[str, dict[str, float]] = {}
    for code in sorted(wordfreq.available_languages("small").keys() - {"en"}):
        for term, frequency in in_general(code, FOREIGN_WORDS).items():
            language = names.get(code) if is_latin(term) else OTHER_SCRIPTS
            if language and (language == OTHER_SCRIPTS or is_latin(wordfreq.top_n_list(code, 1)[0])):
                table = tables.setdefault(language, {})
                table[term] = max(table.get(term, 0), frequency)
    return tables


def lines_of(language: str, frequencies: Mapping[str, float]) -> Iterator[str]:
    """In steps of a third or so, which is as exact as the counts are."""
    steps: dict[int, list[str]] = {}
    for term, frequency in sorted(frequencies.items()):
        if frequency >= LEAST_FREQUENCY:
            per_million = round(10 ** (round(8 * math.log10(frequency * 1e6)) / 8))
            steps.setdefault(per_million, []).append(term)
    for per_million, terms in sorted(steps.items(), reverse=True):
        yield f"{language} {per_million}: {' '.join(terms)} ."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prompts", type=Path)
    parser.add_argument("projects", type=Path, nargs="+", metavar="texts")
    options = parser.parse_args()
    print(HEADER, end="")
    for language, table in {ENGLISH: english(options.prompts, options.projects), **other_languages()}.items():
        print(*lines_of(language, table), sep="\n")


if __name__ == "__main__":
    main()
