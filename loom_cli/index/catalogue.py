"""Look-ups in the index other than search, such as which note a name means."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from loom_cli.errors import ConflictError, NotFoundError
from loom_cli.hints import Command, hint
from loom_cli.index.filters import TIED, Condition
from loom_cli.notes.labels import label_key
from loom_cli.notes.layout import short_slug, slug_of
from loom_cli.notes.model import ListedNote, NoteFile
from loom_cli.text.analyser import fts_any, query_terms
from loom_cli.workspace.cache import Database, from_blob, to_blob
from loom_cli.workspace.snapshot import Reading

if TYPE_CHECKING:
    from loom_cli.code.ties import Tie

_COMPARED_NAMES = 2000


def listed(summary: str) -> ListedNote:
    """A note from its row in the index. Its counts are only those in its header."""
    return all_listed([summary])[0]


def all_listed(summaries: Iterable[str]) -> list[ListedNote]:
    rows = json.loads(f"[{','.join(summaries)}]")
    return [ListedNote(*fields, properties=properties, **seldom) for *fields, properties, seldom in rows]


def name_lines(note: NoteFile) -> bytes:
    """The other names that a note answers to, one to a line: its aliases, and its path after a slash."""
    names = [f"/{label_key(note.own_slug)}", f"/{label_key(note.path)}", *map(label_key, note.aliases)]
    return to_blob("".join(f"\n{name}" for name in names) + "\n")


def find_by_name(index: Reading, name: str, source: str | None = None) -> str | None:
    """The one note with this whole title; else short slug, heading, file name, alias or random ending.

    Without a `source` the notebook's own notes come first, and then those of all its sources.
    """
    if source:
        return _find_among(index, name, "source = ?", source.lower())
    return _find_among(index, name, "source IS ?", None) or _find_among(index, name, "source > ?", "")


def slugs_of_sources(index: Reading, names: Iterable[str]) -> set[str]:
    sql, wanted = "SELECT slug FROM notes WHERE source = ?", [name.lower() for name in names]
    return index.read(lambda db: {from_blob(row[0]) for name in wanted for row in db.execute(sql, (name,))})


def _find_among(index: Reading, name: str, among: str, source: str | None) -> str | None:
    def matching(test: str, value: Any) -> list[ListedNote]:
        sql = f"SELECT summary FROM notes WHERE {among} AND {test} ORDER BY +slug"
        return index.read(lambda db: [listed(summary) for (summary,) in db.execute(sql, (source, value))])

    key = label_key(name.encode(errors="replace").decode())
    titled = matching("title_key = ?", key)
    found = (
        [note for note in titled if note.title == name] or titled or matching("short_slug = ?", to_blob(name))
    )
    found = found or matching("heading_key = ?", key)
    if not key.startswith("/"):
        as_file_name, as_alias = to_blob(f"/{key}\n"), to_blob(f"\n{key}\n")
        found = found or matching("instr(names, ?)", as_file_name) or matching("instr(names, ?)", as_alias)
    if not found:
        ending = to_blob(f"-{name}")
        ending_so = matching(f"substr(slug, -{len(ending)}) = ?", ending)
        # Only an ending that loom made up: the last word of another slug would be a guess.
        found = [note for note in ending_so if short_slug(note.slug, note.title)]
    if len(found) > 1:
        slugs = ", ".join(note.slug for note in found[:8]) + (", ..." if len(found) > 8 else "")
        raise ConflictError(f"'{name}' names {len(found)} notes. Give one of their slugs: {slugs}")
    return found[0].slug if found else None


def not_found(index: Reading, name: str) -> NotFoundError:
    """The error for a name that means no note, with the nearest slugs."""
    from difflib import get_close_matches

    def candidates(db: Database) -> dict[str, str]:
        sql = "SELECT slug, short_slug, title_key FROM notes"
        rows = db.execute(f"{sql} ORDER BY rowid DESC LIMIT {_COMPARED_NAMES}").fetchall()
        terms = query_terms(name)[:20] if len(rows) == _COMPARED_NAMES else []
        if terms:  # There are too many notes to compare with all, so those with these words are added.
            best = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words) LIMIT 100"
            rows += db.execute(f"{sql} WHERE rowid IN ({best})", (f"{{title labels}}: ({fts_any(terms)})",))
        return {
            known[:200]: from_blob(slug)
            for slug, short, title in rows
            for known in (title, from_blob(slug).lower(), from_blob(short or slug).rpartition("/")[2].lower())
        }

    slugs, wanted = index.read(candidates), label_key(slug_of(name).rpartition("/")[2] or name)[:200]
    names = get_close_matches(wanted, slugs, 6) + [known for known in slugs if wanted in known][:3]
    near = list(dict.fromkeys(slugs[known] for known in names))[:3]
    look = hint(" Look for it with {} or {}.", Command("search"), Command("list"))
    advice = f" Did you mean {' or '.join(near)}?" if near else look
    return NotFoundError(f"There is no note '{name}'." + advice, near)


def text_digests(index: Reading, condition: Condition) -> dict[bytes, str]:
    """The digest of the text of each note that passes the filters, by its slug as the caches hold it."""
    sql = f"SELECT slug, digest FROM notes WHERE {condition.sql}"
    return index.read(lambda db: dict(db.execute(sql, condition.values)))


def successions(index: Reading) -> dict[str, tuple[str, str]]:
    """By the slug of each superseded note, its key and the slug that it names as its successor."""
    sql = "SELECT slug, key, facets FROM notes WHERE archived AND instr(facets, ?)"
    marker = b"\nsuperseded_by\t"
    rows = index.read(lambda db: db.execute(sql, (marker,)).fetchall())
    return {from_blob(slug): (from_blob(key), _values(facets, marker)[0]) for slug, key, facets in rows}


def slugs_by_key(index: Reading, keys: Iterable[str]) -> dict[str, str]:
    """The slug of the note that each of these keys of records means, if there is one."""
    sql, wanted = "SELECT slug FROM notes WHERE key = ? OR slug = ?", list(keys)

    def find(db: Database) -> dict[str, str]:
        asked = ((key, (to_blob(key), to_blob(key.removeprefix("slug:")))) for key in wanted)
        return {key: from_blob(slug) for key, values in asked for (slug,) in db.execute(sql, values)}

    return index.read(find)


def tied_notes(index: Reading, condition: Condition) -> list[tuple[str, list[Tie]]]:
    """The slug and ties of each note that passes the filters and has any."""
    from loom_cli.code.ties import parse_ties

    sql = f"SELECT slug, facets FROM notes WHERE instr(facets, ?) AND {condition.sql}"
    rows = index.read(lambda db: db.execute(sql, (TIED, *condition.values)).fetchall())
    return [(from_blob(slug), parse_ties(_values(facets, TIED))) for slug, facets in rows]


class Reviewable(NamedTuple):
    """A note that an agent wrote or changed, a correction, or a draft. The keys are as caches hold them."""

    key: bytes
    review_key: bytes
    slug: str
    title: str
    agent: str | None
    is_changed: bool
    corrects: str | None


def review_columns(note: NoteFile) -> tuple[bytes | None, str | None]:
    """What `reviewable_notes` reads back."""
    key, text = None if note.source else note.review_key, note.header.text
    if key is None:
        return None, None
    is_changed = bool(text("agent_changed_at"))
    return to_blob(key), json.dumps([note.slug, note.title, text("agent_host"), is_changed, text("corrects")])


def reviewable_notes(index: Reading) -> list[Reviewable]:
    """The oldest first."""
    sql = "SELECT key, review_key, review_facts FROM notes WHERE review_key NOT NULL AND NOT archived"
    rows = index.read(lambda db: db.execute(f"{sql} ORDER BY changed_at, slug").fetchall())
    facts = json.loads(f"[{','.join(row[2] for row in rows)}]")
    return [Reviewable(row[0], row[1], *more) for row, more in zip(rows, facts, strict=True)]


def titles_of(index: Reading, slugs: Iterable[str]) -> dict[str, str]:
    sql, wanted = "SELECT json_extract(summary, '$[3]') FROM notes WHERE slug = ?", list(slugs)
    return index.read(
        lambda db: {slug: title for slug in wanted for (title,) in db.execute(sql, (to_blob(slug),))}
    )


def keys_of_tied_notes(index: Reading) -> dict[str, str]:
    """By slug."""
    rows = index.read(
        lambda db: db.execute("SELECT slug, key FROM notes WHERE instr(facets, ?)", (TIED,)).fetchall()
    )
    return {from_blob(slug): from_blob(key) for slug, key in rows}


def _values(facets: bytes, start: bytes) -> list[str]:
    return [from_blob(rest.partition(b"\n")[0]) for rest in facets.split(start)[1:]]
