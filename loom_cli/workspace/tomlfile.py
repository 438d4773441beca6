"""TOML, read within the limit on depth."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable
from typing import Any

from loom_cli import limits

_STRING_OR_COMMENT = (
    r'(?s)"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+"
)
_DEEP_KEY = rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{limits.HEADER_DEPTH}}}"


def _bare(text: str) -> str:
    """The text with each string and comment replaced by `_`. Line numbers do not change."""
    return re.sub(_STRING_OR_COMMENT, lambda found: "_" + "\n" * found[0].count("\n"), text)


def is_editable(text: str) -> bool:
    """Whether tomlkit can edit this valid text quickly. Its time is quadratic in the dotted keys."""
    return len(re.findall(r"\.(?=[\w \t.-]*+=)", _bare(text))) <= limits.EDITED_TOML_PARTS


def parse_table(text: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    """Parse TOML. Raises ValueError, which names the line if that is known."""
    # tomllib's time and memory are quadratic in the number of a key's parts.
    if text.count(".") >= limits.HEADER_DEPTH:
        bare = _bare(text)
        if key := re.search(_DEEP_KEY, bare):
            line = bare.count("\n", 0, key.start()) + 1
            raise ValueError(f"nested over {limits.HEADER_DEPTH} levels deep (at line {line})")
    try:
        return tomllib.loads(text, parse_float=parse_float)
    except RecursionError:
        raise ValueError(f"nested over {limits.HEADER_DEPTH} levels deep") from None
