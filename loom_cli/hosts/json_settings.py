"""Changes one value of a JSON file, and keeps every other character: comments, order and spacing."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from loom_cli.errors import InvalidInputError

Keys = Sequence[str | int]

# Text that is never blanked: a string, and two faults that the parser must see in order to refuse
# them, a comma with no value before it and an unclosed comment.
_KEPT = r'"(?:[^"\\\n]|\\.)*+"?|[{\[]\s*+,|(?s:/\*(?!.*?\*/).*)'
_DECODER = json.JSONDecoder()
_LINE_WIDTH = 80


class _Member(NamedTuple):
    key: str | int
    #: Offsets in the text: where the member starts, where its value starts, and where it ends.
    start: int
    value: int
    end: int


def _blanked(text: str, pattern: str) -> str:
    """Overwrite the pattern's matches outside strings with spaces, so that all offsets stay the same."""
    return re.sub(f"({_KEPT})|{pattern}", lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _with_short_lists(text: str) -> str:
    """Put each list of strings on one line if it fits there, as prettier would."""

    def joined(found: re.Match[str]) -> str:
        line = found[1] + " ".join(map(str.strip, found[2].split("\n")[:-1])) + found[3]
        return line if len(line) <= _LINE_WIDTH else found[0]

    return re.sub(r'(?m)^(.*\[)\n((?:[ \t]*".*\n)+)[ \t]*(\],?)$', joined, text)


class JsonSettings:
    """An object, perhaps with comments and trailing commas. Raises InvalidInputError for anything else."""

    def __init__(self, text: str, newline: str = "\n") -> None:
        self._newline = newline
        self._set_text(text if text.strip() else "{}" + newline)
        indented = re.search(r'(?m)^([ \t]+)"', self._plain)
        self._step = indented[1] if indented else "  "

    def _set_text(self, text: str) -> None:
        self.text = text
        self._uncommented = _blanked(text, r"//[^\r\n]*|(?s:/\*.*?\*/)")
        self._plain = _blanked(self._uncommented, r",(?=\s*[\]}])")
        try:
            self.value: dict[str, Any] = json.loads(self._plain)
        except json.JSONDecodeError as error:
            raise InvalidInputError(f"line {error.lineno} is not valid JSON ({error.msg})") from None
        except (ValueError, RecursionError):
            raise InvalidInputError("it is nested too deeply, or has too long a number") from None
        if not isinstance(self.value, dict):
            raise InvalidInputError("it is not a JSON object")

    def get(self, keys: Keys) -> Any:
        """The value at this path of keys and list positions, or None."""
        value: Any = self.value
        for key in keys:
            if isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value

    def items_of(self, keys: Keys) -> list[Keys]:
        """The path to each item of the list at `keys`. Empty if there is no list."""
        value = self.get(keys)
        return [[*keys, at] for at in range(len(value))] if isinstance(value, list) else []

    def add(self, keys: Keys, key: str | None, value: object) -> None:
        """Append a value to the object at `keys`, or, if `key` is None, to the list there."""
        opening = self._start_of(keys)
        members, closing = self._members(opening)
        label = "" if key is None else json.dumps(key) + ": "
        is_flat = bool(members) and not self._starts_line(members[-1].start)
        outer = self._indent_at(opening)
        indent = self._indent_at(members[-1].start) if members else outer + self._step
        item = label + json.dumps(value, indent=None if is_flat else self._step, ensure_ascii=False)
        item = " " + item if is_flat else _with_short_lists(("\n" + item).replace("\n", "\n" + indent))
        item = item.replace("\n", self._newline)
        # The new item goes after any comment on the last member's line, which belongs to that member.
        last = members[-1].end if members else opening + 1
        has_comma = "," in self._uncommented[last:closing]
        at = len(self.text[:closing].rstrip())
        if is_flat and not has_comma:
            at = last
        elif is_flat:
            at = self._uncommented.index(",", last) + 1
        elif not members and "\n" not in self.text[at:closing]:
            item += self._newline + outer
        comma_before = "," if members and not has_comma else ""
        comma_after = "," if has_comma else ""
        before = self.text[:last] + comma_before + self.text[last:at]
        self._set_text(before + item + comma_after + self.text[at:])

    def replace(self, keys: Keys, value: object) -> None:
        member = self._member(self._start_of(keys[:-1]), keys[-1])
        written = json.dumps(value, ensure_ascii=False)
        self._set_text(self.text[: member.value] + written + self.text[member.end :])

    def remove(self, keys: Keys) -> None:
        """Remove a value with its comma. After `add`, this restores the text exactly."""
        opening = self._start_of(keys[:-1])
        members, closing = self._members(opening)
        member = self._member(opening, keys[-1])
        text, comma = self.text, self._skip_space(member.end, self._uncommented)
        if text[comma] != ",":
            comma = self._uncommented.rfind(",", opening, member.start)
        start = len(text[: member.start].rstrip())
        after = text[member.end : closing]
        # Keep the line break after a comment, or the text that follows would become a part of the comment.
        if self._uncommented[start - 1] == " " and not re.match(r",?[ \t]*[\r\n]", after):
            start = member.start
        leaves_only_space = len(members) == 1 and not text[opening + 1 : start] and not after.strip()
        cuts = [(start, closing if leaves_only_space else member.end)]
        if comma >= 0:
            cuts.append((comma, comma + 1))
        for first, last in sorted(cuts, reverse=True):
            text = text[:first] + text[last:]
        self._set_text(text)

    def _skip_space(self, at: int, text: str) -> int:
        while text[at].isspace():
            at += 1
        return at

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """The members of the object or list that opens at this offset, and the offset where it closes."""
        members: list[_Member] = []
        plain, at = self._plain, self._skip_space(opening + 1, self._plain)
        while plain[at] not in "]}":
            key, value = len(members), at
            if plain[opening] == "{":
                key, after = _DECODER.raw_decode(plain, at)
                value = self._skip_space(self._skip_space(after, plain) + 1, plain)
            _, end = _DECODER.raw_decode(plain, value)
            members.append(_Member(key, at, value, end))
            at = self._skip_space(end, plain)
            at = self._skip_space(at + 1, plain) if plain[at] == "," else at
        return members, at

    def _member(self, opening: int, key: str | int) -> _Member:
        """If a key occurs twice, the last one counts, as it does for the parser."""
        return next(member for member in reversed(self._members(opening)[0]) if member.key == key)

    def _start_of(self, keys: Keys) -> int:
        at = self._skip_space(0, self._plain)
        for key in keys:
            at = self._member(at, key).value
        return at

    def _line_before(self, at: int) -> str:
        return self.text[self.text.rfind(self._newline[-1], 0, at) + 1 : at]

    def _starts_line(self, at: int) -> bool:
        return not self._line_before(at).strip()

    def _indent_at(self, at: int) -> str:
        line = self._line_before(at)
        return line[: len(line) - len(line.lstrip(" \t"))]
