"""Tables that stay quick with a hundred thousand rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console, Group
from rich.segment import Segment
from rich.text import Text

from loom_cli.cli.render.terminal import make_console, text_line
from loom_cli.cli.render.text import safe_line

_ROWS_AT_A_TIME = 500
_GAP = 2
# The elastic column should have the first width, and never has less than the second.
_READABLE = 40
_NARROWEST = 16
# A column of slugs or ids up to this width is never worth a second line.
_SHORT_SLUG = 24
_WIDEST_ALIGNED = 44


def table(
    columns: dict[str, str], rows: Iterable[Sequence[object]], elastic: str, spare: Sequence[str] = ()
) -> Group:
    """Aligned columns. `columns` maps each heading to its style."""
    return Group(*table_parts(columns, rows, elastic, spare))


def table_parts(
    columns: dict[str, str], rows: Iterable[Sequence[object]], elastic: str, spare: Sequence[str] = ()
) -> Iterator[Lines]:
    """A table in parts, so that a pager can start early. Rich's own tables take seconds for many rows.

    Only the `elastic` column is ever cut: the others, such as slugs, must stay whole to be copied.
    """
    # One string for each row takes a quarter of the memory of a list. `safe_line` leaves no tab in a cell.
    lines = ["\t".join(columns)]
    lengths: dict[str, Counter[int]] = {name: Counter() for name in columns}
    for row in rows:
        cells = [safe_line(str(cell)) for cell in row]
        lines.append("\t".join(cells))
        for name, cell in zip(columns, cells, strict=True):
            lengths[name][cell_len(cell)] += 1
    widths = _fit_to_screen(columns, lengths, elastic, spare)
    last = next(reversed(widths))
    pieces = []
    for number, line in enumerate(lines):
        named = dict(zip(columns, line.split("\t"), strict=True))
        column_end = 0
        for name, width in widths.items():
            cell = named[name]
            column_end += width + _GAP
            if name == elastic and cell_len(cell) > width:
                cell = set_cell_size(cell, width - 1) + "\u2026"
            if name == last:
                cell += "\n"
            elif cell_len(cell) > width:
                cell += "\n" + " " * column_end
            else:
                cell = set_cell_size(cell, width + _GAP)
            pieces.append((cell, columns[name] if number else "bold"))
        if (number + 1) % _ROWS_AT_A_TIME == 0 or number == len(lines) - 1:
            yield Lines(pieces)
            pieces = []


def _fit_to_screen(
    columns: dict[str, str], lengths: dict[str, Counter[int]], elastic: str, spare: Sequence[str]
) -> dict[str, int]:
    """The width of each column that is shown. `lengths` counts each column's cells by their length.

    To make room for the `elastic` column, long slugs first get a line of their own. Then the `spare`
    columns are dropped, and last those in the "quiet" style.
    """
    longest = {name: max(counts, default=0) for name, counts in lengths.items()}
    widths = {name: max(most, cell_len(name)) for name, most in longest.items() if most or name == elastic}
    screen = make_console().width
    readable = min(widths[elastic], _READABLE)

    def room(without: Sequence[str] = ()) -> int:
        others = [width for name, width in widths.items() if name != elastic and name not in without]
        return screen - sum(others) - _GAP * len(others)

    slugs = next((name for name in widths if columns[name] == "slug"), None)
    missing = readable - room(without=spare)
    if slugs and missing > 0 and widths[slugs] > _SHORT_SLUG:
        fitting = {length: n for length, n in lengths[slugs].items() if length <= widths[slugs] - missing}
        if 2 * sum(fitting.values()) > lengths[slugs].total():
            widths[slugs] = max(*fitting, cell_len(slugs))
        else:
            # Most rows take two lines anyway, so all do, and the second line is left to the text.
            widths[slugs] = 0
            readable = widths[elastic]
    for name in spare:
        if room() < readable:
            widths.pop(name, None)
    for name in reversed(columns):
        if columns[name] == "quiet" and name != elastic and room() < min(widths[elastic], _NARROWEST):
            widths.pop(name, None)
    widths[elastic] = min(widths[elastic], max(room(), _NARROWEST))
    return widths


def with_remarks(names: Sequence[Text], remarks: Sequence[str]) -> list[Text]:
    """Each name, followed by its whole remark. The remarks line up, except after a very long name."""
    width = max((name.cell_len for name in names if name.cell_len <= _WIDEST_ALIGNED), default=0)
    return [
        name + text_line(" " * (width - name.cell_len) + f"  {remark}", "quiet")
        for name, remark in zip(names, remarks, strict=True)
    ]


class Lines:
    """Styled pieces that are already laid out."""

    def __init__(self, pieces: list[tuple[str, str]]) -> None:
        self._pieces = pieces

    def __rich_console__(self, console: Console, _options: object) -> Iterable[Segment]:
        styles = {name: console.get_style(name or "none") for name in {style for _, style in self._pieces}}
        return (Segment(text, styles[style]) for text, style in self._pieces)
