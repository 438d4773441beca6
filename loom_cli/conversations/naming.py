"""Finds the notes that a reply names. An ordinary word that happens to be a slug or title is no name."""

from __future__ import annotations

import os
import re

_LONGEST = 100_000
_MOST_LOOKED_UP = 500
#: The endings of notes' files, copied from `notes.layout`, which is too slow to import here.
SUFFIXES = (".md", ".markdown", ".mdx", ".mdown", ".mkd")
# A name is in brackets, backticks, quotes or emphasis, or is joined by `-`, `/` or `.`.
# The closing mark is not consumed, because it may be the opening mark of the next name.
_SET_OFF = r'[\[`"\u201c*](?! )([^\[\]`"\u201c\u201d*\n]{1,200}+)(?<! )(?=[\]`"\u201d*])'
_IN_SINGLE_QUOTES = r"(?<!\w)['\u2018](.{1,200}?)['\u2019](?!\w)"
_JOINED = r"\b\w++(?:[-/.]\w++)+"


def named_in(reply: str, folder: str, aliases: dict[str, str]) -> list[str]:
    """The slugs of notes in `folder`. `aliases` maps other, case-folded names of notes to their slugs."""
    patterns = _SET_OFF, _IN_SINGLE_QUOTES, _JOINED
    names = [name for pattern in patterns for name in re.findall(pattern, reply[:_LONGEST])]
    slugs = []
    for name in list(dict.fromkeys(names))[:_MOST_LOOKED_UP]:
        slug = name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name
        slug = slug.removeprefix(os.path.basename(folder) + "/")
        if slug.casefold() in aliases:
            slugs.append(aliases[slug.casefold()])
        elif any(os.path.isfile(os.path.join(folder, slug + ending)) for ending in (*SUFFIXES, ".MD")):
            slugs.append(slug)
    return list(dict.fromkeys(slugs))
