"""Messages that name an option or a command, which each surface words in its own way.

    raise NotFoundError(f"There is no note '{slug}'." + hint(" See {}.", Command("list")))

says `loom list` on the command line, list_notes to a model and `list()` in the library. These three
are the surfaces. If a surface lacks an option or command that a hint names, the whole hint is left out.
Join messages with `+`: an f-string or `join` would keep only the library's wording.
"""

from __future__ import annotations

from typing import NamedTuple


class Option(NamedTuple):
    """An argument by its keyword, perhaps with a value. `cli` is its spelling if that is not --keyword."""

    keyword: str
    value: str | None = None
    cli: str | None = None


class Command(NamedTuple):
    """A command by its words, such as "files ls", perhaps with the keyword of a switch to set."""

    words: str
    switch: str | None = None
    #: What the library's example passes for that keyword.
    value: str = "True"


class _Hint(NamedTuple):
    parts: tuple[Part, ...]


Part = str | Option | Command | _Hint

_METHODS = {"init": "Notebook.init", "import": "import_", "git setup": "git_setup"}


class Surface:
    """The library's wording. Other surfaces override `option` and `command`, giving None if they lack it."""

    def option(self, option: Option) -> str | None:
        return f"`{option.keyword}`" if option.value is None else f"`{option.keyword}={option.value!r}`"

    def command(self, command: Command) -> str | None:
        method = _METHODS.get(command.words) or command.words.replace("memory ", "memory() ")
        arguments = f"{command.switch}={command.value}" if command.switch else ""
        return f"`{method.replace(' ', '.')}({arguments})`"

    def word(self, text: str) -> str:
        """A `Message` as plain text in this surface's wording. Other text is returned unchanged."""
        return (self._joined(text.parts) or "").strip() if isinstance(text, Message) else text

    def _joined(self, parts: tuple[Part, ...]) -> str | None:
        pieces = []
        for part in parts:
            if isinstance(part, _Hint):
                pieces.append(self._joined(part.parts) or "")
            elif isinstance(part, str):
                pieces.append(part)
            else:
                name = self.option(part) if isinstance(part, Option) else self.command(part)
                if not name:
                    return None
                pieces.append(name)
        return "".join(pieces)


LIBRARY = Surface()


class Message(str):
    """A string in the library's wording that keeps its parts, so that another surface can reword it.

    `str(message)` keeps the parts, and so does `str(error)` for an error raised with one.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Message:
        flat = tuple(one for part in parts for one in (part.parts if isinstance(part, Message) else [part]))
        message = super().__new__(cls, LIBRARY._joined(flat))
        message.parts = flat
        return message

    def __reduce__(self) -> tuple[type[Message], tuple[Part, ...]]:
        return Message, self.parts

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> Message:
        return Message(self, other)

    def __radd__(self, other: str) -> Message:
        return Message(other, self)


def hint(template: str, *values: Option | Command | str) -> Message:
    """Fill each `{}` of `template` with a value. Pass users' text as a value, never in the template."""
    first, *rest = template.split("{}")
    filled = Message(first, *(part for pair in zip(values, rest, strict=True) for part in pair))
    return Message(_Hint(filled.parts))
