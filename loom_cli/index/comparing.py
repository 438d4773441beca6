"""Orders the values of properties: numbers as numbers, dates as dates, and all else as text."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from loom_cli import times
from loom_cli.notes.labels import label_key

OPERATORS: Mapping[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NUMBER, DATE, TEXT = range(3)

_FIRST_MOMENT = "0000-01-01T00:00:00.000000Z"
_LINK = r"!?\[\[([^\[\]|#]++)(?:#[^\[\]|]*+)?(?:\|([^\[\]]*+))?\]\]|\[([^\[\]]++)\]\(([^()]++)\)"


class Ordered(NamedTuple):
    """A value's sort key. Only values of the same sort (NUMBER, DATE or TEXT) are compared."""

    sort: int
    key: Any


def linked_names(value: str) -> list[str]:
    """What a value that is one link may be called: its target, that note's name, and the text shown."""
    link = re.fullmatch(_LINK, value) if value.endswith(("]]", ")")) else None
    if link is None:
        return []
    names = [name.strip().removesuffix(".md") for name in link.groups() if name]
    if link[4] and "%" in link[4]:
        from urllib.parse import unquote

        names[-1] = unquote(names[-1])
    return list(dict.fromkeys([*names, names[-1 if link[4] else 0].rpartition("/")[2]]))


def _date(text: str) -> str | None:
    """A time in UTC. Without a time of day it is only as long as it is precise: `2026-03-01`."""
    if re.fullmatch(r"[0-9]{4}-[01][0-9]", text):
        return text
    if len(text) > 40 or not re.search(r"[0-9]{4}", text):
        return None
    moment = times.normal_time(text.replace("_", "-"))
    has_time_of_day = ":" in text or (len(text) in (10, 13) and text.isdigit())
    return moment if moment is None or has_time_of_day else moment[:10]


@lru_cache(4096)
def ordered(value: str) -> Ordered:
    text = next(iter(linked_names(value)), value).strip()
    if re.fullmatch(r"[-+]?(?:[0-9]{1,99}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?", text):
        return Ordered(NUMBER, int(text) if text.lstrip("+-").isdigit() else float(text))
    if date := _date(text):
        return Ordered(DATE, date)
    # "v10" comes after "v9".
    return Ordered(TEXT, re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), label_key(text)))


def compares(value: str, sign: str, bound: str) -> bool:
    """A bound that is a day, a month or a year stands for all of it."""
    own, wanted = ordered(value), ordered(bound)
    if own.sort == DATE and re.fullmatch(r"[0-9]{4}|[0-9]{10}|[0-9]{13}", bound):
        wanted = Ordered(DATE, _date(bound) or bound)
    elif own.sort == NUMBER and wanted.sort == DATE:
        own = Ordered(DATE, value if re.fullmatch(r"[0-9]{4}", value) else _date(value))
    if own.sort != wanted.sort or not (value and own.key is not None):
        return False
    if own.sort == DATE:
        start = own.key + _FIRST_MOMENT[len(own.key) :]
        return OPERATORS[sign](start[: len(wanted.key)], wanted.key)
    return OPERATORS[sign](own.key, wanted.key)


def any_compares(facets: bytes, start: bytes, sign: str, bound: str) -> bool:
    """For SQL: whether `compares` holds for any of the facets that begin with `start`."""
    values = (rest.partition(b"\n")[0] for rest in facets.split(start)[1:])
    return any(compares(value.decode(errors="replace"), sign, bound) for value in values)
