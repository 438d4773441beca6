"""Unicode normalisation in linear time. `unicodedata` takes quadratic time on long runs of accents."""

from __future__ import annotations

import re
import unicodedata
from typing import Literal

# `unicodedata` sorts combining marks by swapping neighbours, so it is given unsorted text in short pieces.
_PIECE_CHARS = 256


def normal_form(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """The same as `unicodedata.normalize`."""
    if len(text) <= _PIECE_CHARS or text.isascii():
        return unicodedata.normalize(form, text)
    decomposed: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"
    pieces = (text[at : at + _PIECE_CHARS] for at in range(0, len(text), _PIECE_CHARS))
    text = "".join(unicodedata.normalize(decomposed, piece) for piece in pieces)
    if not unicodedata.is_normalized("NFD", text):
        marks = "".join(filter(unicodedata.combining, set(text)))
        text = re.sub(f"[{marks}]{{2,}}", lambda run: _in_order(run[0]), text)
    return text if form == "NFKD" else unicodedata.normalize("NFC", text)


def _in_order(marks: str) -> str:
    # Pick out one combining class at a time. `sorted` would create an object for every mark.
    classes = {ord(mark): unicodedata.combining(mark) for mark in set(marks)}
    return "".join(
        marks.translate({mark: mark if own == wanted else None for mark, own in classes.items()})
        for wanted in sorted(set(classes.values()))
    )
