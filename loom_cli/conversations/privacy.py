"""Decides what a record may keep of a prompt. Records are committed to git, and prompts are private."""

from __future__ import annotations

import json

from loom_cli.text.analyser import STOP_WORDS, forms_in, fts_any, query_words
from loom_cli.workspace.cache import Database
from loom_cli.workspace.snapshot import Reading

_MOST_WORDS = 40


def words_held(prompt: str, index: Reading) -> str:
    """The prompt's words and identifiers that already occur in some note, each once."""
    words = query_words(prompt)

    def held(db: Database) -> list[str]:
        languages = json.loads(db.execute("SELECT languages FROM totals").fetchone()[0])
        forms = [forms_in(words, language) for language in languages]
        sql = "SELECT 1 FROM words WHERE words MATCH ? LIMIT 1"
        return [
            written[0]
            for term, written in words.items()
            if written[0] not in STOP_WORDS
            and any(db.execute(sql, (fts_any(one[term]),)).fetchone() for one in forms)
        ]

    kept, half = index.read(held), _MOST_WORDS // 2
    # Keep both ends: the request usually comes before or after a long pasted text.
    return " ".join(kept if len(kept) <= _MOST_WORDS else kept[:half] + kept[-half:])
