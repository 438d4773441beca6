"""Which notes a listing or a search is about.

A filter is one entry of `Filters`. The library, the command line and the tools all read it there.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from datetime import datetime, timedelta
from itertools import islice
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from loom_cli import limits, times
from loom_cli.errors import InvalidInputError, LimitError
from loom_cli.hints import Option, hint
from loom_cli.index.comparing import linked_names
from loom_cli.notes.labels import clean_label, clean_tags, label_key
from loom_cli.workspace import paths
from loom_cli.workspace.text import clean_text
from loom_cli.workspace.user_folders import OWN_SOURCE

# `--help` reads the filters too, so this module loads neither notes nor SQLite.
if TYPE_CHECKING:
    from loom_cli.notes.fields import Value
    from loom_cli.notes.model import NoteFile

Labels = str | Iterable[str]
Pairs = Mapping[str, object] | Labels
#: SQL over the index's `notes` table, and the values of its placeholders.
Clause = tuple[str, Sequence[object]]
#: How a tie to code starts among a note's facets.
TIED = b"\nabout\t"


class Filter:
    """`clauses` turns a value into SQL conditions. `cli` and `tool` are its types on those surfaces.

    None keeps a filter off that surface. A tool's schema shows the first type of a union.
    """

    def __init__(
        self,
        about: str,
        clauses: Callable[[Any], Iterable[Clause]],
        metavar: str | None = None,
        *,
        cli: Any = str,
        tool: Any = str,
    ) -> None:
        self.about = about
        self.clauses = clauses
        self.metavar = metavar
        self.cli = cli
        self.tool = tool


def _has(key: str, *any_of: str) -> Clause:
    return _has_line(*(_facet(key, clean_text(value, "filter")) for value in any_of))


def _has_line(*any_of: str) -> Clause:
    values = [_as_lines([line]) for line in any_of]
    return _joined("OR", ["instr(facets, ?)"] * len(values)) or "0", values


def _of_kind(kinds: Labels) -> list[Clause]:
    return [_has("kind", *clean_tags(kinds))] if kinds else []


def _tagged(tags: Labels) -> list[Clause]:
    return [_has_line("#" + (label_key(tag).rstrip("/") or "/")) for tag in clean_tags(tags or ())]


def _in_folder(folder: str | PathLike[str]) -> list[Clause]:
    inside = paths.stay_inside(clean_label(str(folder), "folder"))
    return [_has_line("/" + label_key(inside))] if inside else []


def _changed_since(since: str | datetime | timedelta) -> list[Clause]:
    return [("changed_at >= ?", [times.parse_since(since)])]


def _in_header(where: Pairs) -> Iterator[Clause]:
    for key, sign, value in _comparisons(where or ()):
        key, value = clean_text(key, "filter"), clean_text(value, "filter")
        if sign[0] in "<>":
            start = facet_start(key)
            yield "(instr(facets, ?) AND any_compares(facets, ?, ?, ?))", [start, start, sign, value.strip()]
            continue
        if label_key(key) == "tags":
            texts = clean_tags(value)
        else:  # `a==b` may also ask for the value "=b".
            texts = [value, "=" + value] if sign == "==" else [value]
        link = _link_facet(key, next(iter(linked_names(value.strip())), value))
        sql, values = _has_line(*(_facet(key, text) for text in texts), link)
        yield f"NOT {sql}" if sign == "!=" else sql, values


def _of_source(names: Labels) -> list[Clause]:
    wanted = [name.lower() for name in clean_tags(names)]
    return [("ifnull(source, ?) IN (SELECT value FROM json_each(?))", [OWN_SOURCE, json.dumps(wanted)])]


def _by_agent(is_wanted: object) -> list[Clause]:
    return [("instr(facets, ?)", [facet_start("agent_host")])] if is_wanted else []


def _tied(is_wanted: object) -> list[Clause]:
    return [("instr(facets, ?)", [TIED])] if is_wanted else []


class Filters(TypedDict, total=False):
    """A note must pass every filter given: all of the tags, and any one of the kinds."""

    namespace: Annotated[
        str | None,
        Filter("Only notes in this namespace.", lambda name: [_has("namespace", name)], "NAMESPACE"),
    ]
    kind: Annotated[
        Labels | None,
        Filter(
            "Only notes of this kind; of several, any.", _of_kind, "KIND", cli=list[str], tool=str | list[str]
        ),
    ]
    tag: Annotated[
        Labels | None,
        Filter(
            "Only notes with this tag or one below it; of several, all.",
            _tagged,
            "TAG",
            cli=list[str],
            tool=None,
        ),
    ]
    tags: Annotated[
        Labels | None, Filter("Only notes with all of these tags.", _tagged, cli=None, tool=list[str])
    ]
    by: Annotated[
        str | None, Filter("Only notes by this author.", lambda name: [_has("author", name)], "AUTHOR")
    ]
    by_agent: Annotated[bool, Filter("Only notes that an agent wrote.", _by_agent, cli=bool, tool=None)]
    since: Annotated[
        str | datetime | timedelta | None,
        Filter("Only notes changed since a date, or an age like 7d.", _changed_since, "WHEN"),
    ]
    where: Annotated[
        Pairs | None,
        Filter(
            "Only notes with this in their header, such as status=open or rating>=7. Also !=, <, <= and >.",
            _in_header,
            "KEY=VALUE",
            cli=list[str],
            tool=list[str] | dict[str, str],
        ),
    ]
    folder: Annotated[
        str | PathLike[str] | None, Filter("Only notes in this folder or below it.", _in_folder, "FOLDER")
    ]
    source: Annotated[
        Labels | None,
        Filter(
            f"Only notes of this source, or with `{OWN_SOURCE}` of none; of several, any.",
            lambda names: _of_source(names) if names else [],
            "NAME",
            cli=list[str],
            tool=str | list[str],
        ),
    ]
    # The index alone cannot answer these three: `search.narrowing` finishes them.
    about: Annotated[
        Labels | None,
        Filter(
            "Only notes about this file or folder; of several, any.",
            _tied,
            "FILE",
            cli=list[str],
            tool=str | list[str],
        ),
    ]
    stale: Annotated[bool, Filter("Only notes whose code has changed since.", _tied, cli=bool, tool=bool)]
    disputed: Annotated[
        bool, Filter("Only notes that are marked as wrong.", lambda _: [], cli=bool, tool=bool)
    ]
    include_archived: Annotated[bool, Filter("Archived notes too.", lambda _: [], cli=bool, tool=bool)]


FILTERS: Mapping[str, Filter] = {name: kind.__metadata__[0] for name, kind in Filters.__annotations__.items()}


class Condition:
    """Filters as SQL over the index's `notes` table.

    The sources' notes pass only `with_sources`, or if a filter names their source.
    """

    def __init__(self, filters: Filters, *more: Filters, with_sources: bool = False) -> None:
        if unknown := set(filters) - set(FILTERS):
            raise TypeError(f"There is no filter {min(unknown)!r}. Use {', '.join(FILTERS)}.")
        named = [
            (name, clause)
            for each in (filters, *more)
            for name, value in each.items()
            if value is not None
            for clause in FILTERS[name].clauses(value)
        ]
        clauses = [clause for _, clause in named]
        self.values: list[object] = [value for _, values in clauses for value in values]
        # A header's value is looked for twice: as text, and as a link.
        count = sum(max(len(values) // (2 if name == "where" else 1), 1) for name, (_, values) in named)
        if count > limits.FILTER_VALUES:
            raise LimitError(
                f"The filters hold {count:,} values and the limit is {limits.FILTER_VALUES:,}. Give fewer."
            )
        self._clauses = [sql for sql, _ in clauses]
        self._is_filtered = bool(clauses)
        self.given = filters, *more
        self._with_archived = filters.get("include_archived", False)
        self._with_sources = with_sources or bool(self.sources)

    @property
    def sources(self) -> list[str]:
        """The names that the filter `source` gives."""
        return [name for filters in self.given for name in clean_tags(filters.get("source") or ())]

    @property
    def narrows(self) -> bool:
        """Whether any filter was given that leaves notes out."""
        return self._is_filtered

    @property
    def header_keys(self) -> list[str]:
        """The keys that the filter `where` asks about."""
        return [key for filters in self.given for key, _, _ in _comparisons(filters.get("where") or ())]

    def among(self, slugs: Iterable[str]) -> "Condition":
        """This condition, narrowed to these notes."""
        narrower = copy(self)
        narrower._clauses = [*self._clauses, "hex(slug) IN (SELECT value FROM json_each(?))"]
        narrower._is_filtered = True
        spelled = [slug.encode(errors="surrogatepass").hex().upper() for slug in slugs]
        narrower.values = [*self.values, json.dumps(spelled)]
        return narrower

    def without_slugs(self, starts: Sequence[str]) -> "Condition":
        """This condition, less the notes whose slug with a `#` added starts in one of these ways."""
        narrower = copy(self)
        narrower._clauses = self._clauses + ["instr(CAST(slug || '#' AS BLOB), ?) != 1"] * len(starts)
        narrower.values = [*self.values, *(start.encode(errors="surrogatepass") for start in starts)]
        return narrower

    @property
    def sql(self) -> str:
        implied = ["NOT archived"] * (not self._with_archived) + ["source IS NULL"] * (not self._with_sources)
        return _joined("AND", self._clauses + implied) or "1"

    @property
    def on_rowid(self) -> str:
        """The SQL for a query of the full-text table. The `+` makes SQLite start from the match."""
        if self._clauses or not self._with_sources:
            return f"+rowid IN (SELECT rowid FROM notes WHERE {self.sql})"
        return "1" if self._with_archived else "+rowid NOT IN (SELECT rowid FROM notes WHERE archived)"


def _joined(operator: str, terms: list[str]) -> str:
    """Joined as a balanced tree, since SQLite refuses a chain of a thousand terms as nested too deeply."""
    if len(terms) < 2:
        return "".join(terms)
    half = len(terms) // 2
    return f"({_joined(operator, terms[:half])} {operator} {_joined(operator, terms[half:])})"


def _comparisons(where: Pairs) -> Iterator[tuple[str, str, str]]:
    if isinstance(where, Mapping):
        for key, value in where.items():
            yield key, "=", str(value).lower() if isinstance(value, bool) else str(value)
        return
    for text in [where] if isinstance(where, str) else where:
        key, sign, value = [*re.split(r"([!<>=]=|[<>=])", text, maxsplit=1), "", ""][:3]
        advice = None
        if not sign or not key.strip():
            advice = " Give KEY=VALUE, such as status=open, or in quotes a comparison, such as 'rating>=7'."
        elif sign[0] in "<>" and value.strip()[:1] in ("", "<", ">", "="):
            advice = " Give one of =, !=, <, <=, > and >=, and then a value."
        elif sign[0] in "<>" and re.fullmatch(r"\d+,\d+|\d\d?[/-]\d\d?[/-]\d+", value.strip()):
            advice = " That has two readings. Write a number like 1234.5, and a date like 2026-03-01."
        if advice:
            raise InvalidInputError(hint("{} cannot use '{}'.", Option("where"), text) + advice)
        yield key, sign, value


def _facet(key: str, value: str) -> str:
    key = key if key.islower() and key.isascii() and " " not in key else label_key(key)
    is_caseless = key in ("tags", "kind") or value in ("True", "TRUE", "False", "FALSE")
    return f"{key}\t{label_key(value) if is_caseless else ' '.join(value.split())}"


def facet_start(key: str) -> bytes:
    """How the facets with this key begin."""
    return _as_lines([_facet(key, "")])[:-1]


def _link_facet(key: str, name: str) -> str:
    """As in an editor, case does not count in the name that a link leads to."""
    return "\t" + _facet(key, label_key(name))


def flatten(key: str, value: "Value") -> Iterator[tuple[str, str]]:
    """A header's scalars with their keys. A list gives each item, a nested key reads `a.b`."""
    if isinstance(value, list):
        for item in value:
            yield from flatten(key, item)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from flatten(f"{key[:200]}.{name}" if key else name, item)
    else:
        yield key[:400], value or ""


def facets(note: "NoteFile", scalars: list[tuple[str, str]]) -> bytes:
    """All that a note can be filtered by. Each facet is a line: `key TAB value`, `#tag` or `/folder`."""
    pairs = [
        *(one for one in scalars if not (note.source and one[0] == "about")),
        ("kind", note.kind),
        ("pinned", str(note.is_pinned).lower()),
        *(("tags", tag) for tag in note.tags),
        *(("about", tie.stored) for tie in note.ties if note.source),
    ]
    lines = [_facet(key, value) for key, value in pairs]
    lines += [
        _link_facet(key, name) for key, value in scalars if "[" in value for name in linked_names(value)
    ]
    lines += ["/" + label_key(folder) for folder in paths.folders_above(note.own_slug) if folder]
    for tag in map(label_key, note.all_tags):
        lines.append("#" + tag)
        if "/" in tag or "." in tag:
            nesting = re.finditer("[/.]" if note.is_dendrons else "/", tag)
            lines += ["#" + tag[: mark.start()] for mark in islice(nesting, 20)]
    return _as_lines(lines)


def _as_lines(lines: list[str]) -> bytes:
    return paths.composed("\n".join(["", *lines, ""])).encode(errors="surrogatepass")
