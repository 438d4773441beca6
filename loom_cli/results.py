"""The base classes of results, whose attributes are the keys of the JSON output."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar, dataclass_transform, overload

from loom_cli.errors import InvalidInputError
from loom_cli.hints import LIBRARY, Message, Option, Surface, hint

T = TypeVar("T")

_PLAIN = frozenset({str, int, bool, type(None)})


@dataclass_transform(field_specifiers=(field,))
class Result:
    """Anything a method returns that `--json` prints. A subclass is a dataclass of its annotations."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # `dataclass` would generate `__eq__`, `__repr__` and a docstring for each class, slowing start-up.
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={value!r}" for key, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def to_dict(self) -> dict[str, Any]:
        """The result as plain dictionaries and lists."""
        return {key: as_data(value, LIBRARY) for key, value in vars(self).items()}


def as_data(value: Any, surface: Surface) -> Any:
    """Convert a result, or a part of one, to plain data. Its messages are worded for `surface`."""
    if value is None or type(value) is str or isinstance(value, int):
        return value
    if isinstance(value, Message):
        return surface.word(value)
    if isinstance(value, Result):
        has_own_shape = type(value).to_dict is not Result.to_dict
        return value.to_dict() if has_own_shape else as_data(vars(value), surface)
    if isinstance(value, list):
        return [as_data(item, surface) for item in value]
    if isinstance(value, dict):
        # Most values are plain, and a call for each slows a long listing.
        return {key: item if type(item) in _PLAIN else as_data(item, surface) for key, item in value.items()}
    return value


class Skipped(Result):
    """A file that could not be used in full, and why."""

    path: str
    reason: str


class Problem(Result):
    """Something wrong with a file."""

    path: str
    line: int | None
    severity: Literal["error", "warning"]
    message: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def reason(self) -> str:
        return f"line {self.line}: " + self.message if self.line else self.message

    def as_skipped(self) -> Skipped:
        return Skipped(self.path, self.reason)


class Listing(Result, Generic[T]):
    """Results, and the files that were skipped. Iterating, indexing and slicing work on the results."""

    results: list[T] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def __iter__(self) -> Iterator[T]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> list[T]: ...

    def __getitem__(self, index: int | slice) -> T | list[T]:
        return self.results[index]


def check_count(keyword: str, count: int | None, minimum: int = 1, *, optional: bool = True) -> None:
    """Refuse a count, such as a limit on results, that is not a whole number or is too small."""
    if count is None and optional:
        return
    if not isinstance(count, int) or count < minimum:
        raise InvalidInputError(
            hint("{} cannot be {}.", Option(keyword), repr(count))
            + f" Give a whole number, {minimum} or more."
        )


def _log_warning(message: str) -> None:
    import logging

    logging.getLogger("loom").warning("%s", message)


class Reporter:
    """Where warnings and progress go while an operation is under way."""

    def __init__(
        self,
        on_warning: Callable[[str], None] | None = None,
        on_progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self.warn = on_warning or _log_warning
        self._on_progress = on_progress

    def track(self, label: str, items: Sequence[T]) -> Iterable[T]:
        """The items, with progress reported as they are taken."""
        return self._tracked(label, items, self._on_progress) if self._on_progress else items

    @staticmethod
    def _tracked(label: str, items: Sequence[T], report: Callable[[str, int, int], None]) -> Iterator[T]:
        try:
            for done, item in enumerate(items):
                report(label, done, len(items))
                yield item
        finally:
            report(label, len(items), len(items))
