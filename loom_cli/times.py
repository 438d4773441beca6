"""Times and durations as people write them, and as loom stores them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product

from loom_cli.errors import InvalidInputError
from loom_cli.hints import Option, hint

# Only unambiguous forms. 01/02/2026 could be in January or February.
_OTHER_DATES = (
    "%Y %m %d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%b %d %Y",
)
_TIMES_OF_DAY = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z")
# What to drop before parsing: a weekday, the ending of "2nd", a link's brackets, and separators. The minus of
# a time zone stays.
_ORNAMENTS = (
    r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|(?<=\d)(?:ST|ND|RD|TH)\b"
    r"|[,\[\]]|(?<!:\d\d )-|GMT$|(?<=\d)(?=[AP]M)"
)
_AGES = ((365 * 86400, "y"), (30 * 86400, "mo"), (86400, "d"), (3600, "h"), (60, "m"))
_UNIT_SECONDS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        7 * 86400: "w week weeks",
        30 * 86400: "mo month months",
        365 * 86400: "y year years",
    }.items()
    for name in names.split()
}

#: A date, a time, or an age such as "7d".
Since = str | datetime | timedelta


def now() -> datetime:
    """The present, in UTC."""
    return datetime.now(UTC)


def format_time(moment: datetime) -> str:
    """ISO 8601 in UTC. The width is fixed, so these strings sort by time."""
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def from_timestamp(seconds: float) -> str:
    """A Unix time in loom's format, clamped to the range that every system can convert."""
    return format_time(datetime.fromtimestamp(min(max(seconds, 0), 3e10), UTC))


def parse_time(text: str) -> datetime | None:
    """A time in ISO 8601, as people write it, or in Unix seconds or milliseconds. No zone means UTC."""
    text = text.strip()
    try:
        if text.isdigit() and len(text) in (10, 13):
            return datetime.fromtimestamp(int(text) / (1000 if len(text) == 13 else 1), UTC)
        moment = _parse_written(text.upper().removesuffix(" UTC").replace(" Z", "Z"))
        return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None


def _parse_written(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        spaced = " ".join(re.sub(_ORNAMENTS, " ", text).split())
        for date, time in product(_OTHER_DATES, _TIMES_OF_DAY) if re.search(r"\d{4}", text) else ():
            with suppress(ValueError):
                return datetime.strptime(spaced, date + time)
        raise


def normal_time(value: object) -> str | None:
    """A stored time in loom's own spelling, or None if it is absent or unreadable."""
    if (
        isinstance(value, str)
        and value[4::3].startswith("--T::.")
        and value[26:] == "Z"
        and value[20:26].isdigit()
    ):
        # Most times are in loom's format already, and checking one is faster than formatting it.
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return value
    moment = parse_time(str(value)) if isinstance(value, str | int) else None
    return format_time(moment) if moment else None


def time_ago(age: str | timedelta, keyword: str) -> str:
    """The time `age` ago, where `age` is like `30d` or `1h30m`. Errors name the option `keyword`."""
    seconds = age.total_seconds() if isinstance(age, timedelta) else _seconds(str(age))
    if seconds is None or seconds < 0:
        raise InvalidInputError(
            hint("{} cannot use '{}'.", Option(keyword), str(age))
            + " Give a number and a unit (s, m, h, d, w, mo, y), such as 30d."
        )
    try:
        return format_time(now() - timedelta(seconds=seconds))
    except OverflowError:
        return format_time(datetime.min.replace(tzinfo=UTC))


def parse_since(since: Since) -> str:
    """The time meant by a date, a time or an age."""
    if isinstance(since, timedelta) or _seconds(str(since)) is not None:
        return time_ago(since if isinstance(since, timedelta) else str(since), "since")
    if moment := normal_time(str(since)):
        return moment
    raise InvalidInputError(
        hint("{} cannot use '{}'.", Option("since"), str(since))
        + " Give a date like 2026-03-01 or an age like 7d."
    )


def _seconds(text: str) -> float | None:
    # Case matters: "6M" may mean months or minutes, and prune must not guess.
    part = r"\s*+(\d++(?:\.\d++)?)\s*+([a-z]++)\s*+"
    if not re.fullmatch(f"(?:{part})+", text):
        return None
    try:
        return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(part, text))
    except KeyError:
        return None


def ago(moment: str | None) -> str:
    """A time as its rough age, such as `3d ago`."""
    then = parse_time(moment or "")
    if then is None:
        return ""
    seconds = (now() - then).total_seconds()
    if seconds < -60:
        return then.date().isoformat()
    return next((f"{seconds // size:.0f}{unit} ago" for size, unit in _AGES if seconds >= size), "just now")
