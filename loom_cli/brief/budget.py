"""Shares a budget of characters between the parts of a brief, and between the items of each."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loom_cli.notes.model import ListedNote

CUT = " [...]"

_SHORTEST_CUT = 60


class Item:
    """`head` is shown whole or not at all. `read_on` ends the item if any of its text is left out."""

    def __init__(
        self,
        head: str,
        load: Callable[[], str] = str,
        read_on: str = CUT,
        note: ListedNote | None = None,
        is_excerpt: bool = False,
    ) -> None:
        self.head = head
        self.load = load
        self.read_on = read_on
        self.note = note
        self.is_excerpt = is_excerpt
        self.is_cut = False
        self.shown = ""

    def show(self, room: int) -> int:
        """Show more of the item, in up to `room` more characters. Returns how many it took."""
        fits, before = room + len(self.shown), len(self.shown)
        if fits < len(self.head) + 1:
            return 0
        text = f"{self.head}{self.load()}".rstrip()
        whole = f"{text}{self.read_on if self.is_excerpt else ''}\n"
        end = fits - len(self.read_on) - 1
        if len(whole) <= fits:
            self.shown, self.is_cut = whole, False
        elif end - len(self.head) >= _SHORTEST_CUT:
            space = text.rfind(" ", end - 30, end)
            cut = text[: space if space > 0 else end].rstrip() + self.read_on + "\n"
            self.shown, self.is_cut = max(cut, self.shown, key=len), True
        return len(self.shown) - before


class Part:
    def __init__(
        self, name: str, heading: str, share: float, items: Sequence[Item] = (), beyond: int = 0
    ) -> None:
        self.name = name
        self.heading = heading
        #: The share of the budget that is kept for it, so that a long pinned note cannot crowd out the rest.
        self.share = share
        self.items = items
        #: How many more there are after `items`, which could not all be shown even without them.
        self.beyond = beyond

    def fill(self, room: int, most_each: int) -> int:
        used, has_heading = 0, bool(self.text)
        for item in self.items:
            heading = 0 if used or has_heading else len(self.heading)
            if not item.shown or item.is_cut:
                taken = item.show(min(room - used - heading, most_each - len(item.shown)))
                used += taken + heading if taken else 0
        return used

    @property
    def text(self) -> str:
        shown = "".join(item.shown for item in self.items)
        return shown and self.heading + shown

    @property
    def omitted(self) -> int:
        return self.beyond + sum(not item.shown for item in self.items)


def lay_out(parts: list[Part], max_chars: int) -> str:
    """The text of the parts in at most `max_chars`, with a last line that says what was left out."""
    items = [item for part in parts for item in part.items]
    everything = sum(part.fill(max_chars, max_chars) for part in parts)
    if everything > max_chars or any(item.is_cut or not item.shown for item in items):
        for item in items:
            item.shown, item.is_cut = "", False
        # The room for the last line is set aside first, at the longest it could be.
        room = max_chars - len(_footer({part.name: len(part.items) + part.beyond for part in parts}, 999))
        shares = [int(room * part.share) for part in parts]
        for part, share in zip(parts, shares, strict=True):
            room -= part.fill(share, max(share // min(len(part.items) or 1, 4), 350))
        for part in parts:
            room -= part.fill(room, max_chars)
    omitted = {part.name: part.omitted for part in parts}
    text = "".join(part.text for part in parts).lstrip("\n")
    footers = _footer(omitted, sum(item.is_cut for item in items)), f"Left out: {sum(omitted.values())}\n", ""
    with_footers = ((text + footer).lstrip("\n") for footer in footers)
    return next(whole for whole in with_footers if len(whole) <= max_chars)


def _footer(omitted: dict[str, int], cut: int) -> str:
    counts = [f"{count} {name}" for name, count in omitted.items() if count]
    counts += [f"the end of {cut} (marked{CUT})"] if cut else []
    return f"\nLeft out: {', '.join(counts)}.\n" if counts else ""
