"""Warns of a secret in text that is to be stored, or refuses it. No message holds the secret."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from loom_cli.errors import SecretError
from loom_cli.secrets.rules import find_secrets, masked

_MOST_NAMED = 5
# Above this many secrets, one scan of the known text is quicker than a substring search for each secret.
_MANY_SECRETS = 100

_collected: ContextVar[list[str] | None] = ContextVar("loom_secret_warnings", default=None)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Collect the warnings about secrets in this thread or task, to pass to a model, which sees no log."""
    warnings: list[str] = []
    token = _collected.set(warnings)
    try:
        yield warnings
    finally:
        _collected.reset(token)


def located(text: str, known: str = "") -> Iterator[tuple[str, int]]:
    """The kind and line of each secret, except those that are also in the text `known`."""
    newline = "\n" if "\n" in text else "\r"
    line, counted = 1, 0
    secrets = find_secrets(text)
    is_known: Callable[[str], bool] = known.__contains__
    if len(secrets) > _MANY_SECRETS:
        is_known = {known[start:end] for start, end, _ in find_secrets(known)}.__contains__
    for start, end, kind in secrets:
        line += text.count(newline, counted, start)
        counted = start
        if not is_known(text[start:end]):
            yield kind, line


def listed(places: list[str], most: int = _MOST_NAMED) -> str:
    more = f" and {len(places) - most:,} more" if len(places) > most else ""
    return ", ".join(places[:most]) + more


class Guard:
    """Applies the setting `secrets`, given as `mode`: off, warn or refuse."""

    def __init__(self, mode: str, warn: Callable[[str], None]) -> None:
        self.is_on = mode != "off"
        self.refuses = mode == "refuse"
        self._warn = warn

    def check(self, parts: Mapping[str, str], before: str = "") -> str | None:
        """Describe where `parts`, texts by name, hold secrets that `before` did not. None if they hold none.

        Raises SecretError if the notebook refuses secrets. Otherwise the caller stores the text, then warns.
        """
        if not self.is_on:
            return None
        places = [
            f"{kind} on line {line} of {name}" if name == "the body" or "\n" in text else f"{kind} in {name}"
            for name, text in parts.items()
            for kind, line in located(text, before)
        ]
        if places and self.refuses:
            raise SecretError(
                f"Nothing was saved: there is {listed(places)}, and this notebook refuses secrets. "
                "Take it out, or say where it is kept instead, and try again."
            )
        return listed(places) or None

    def hidden(self, text: str) -> str:
        return masked(text) if self.is_on else text

    def dropped(self, before: str, after: str) -> str | None:
        """The kind of a secret that a change has taken out."""
        return next((kind for kind, _ in located(before, after)), None) if self.is_on else None

    def warn(self, message: str) -> None:
        collected = _collected.get()
        if collected is not None:
            collected.append(message)
        self._warn(message)
