"""Tells a secret from what stands in for one: an example, a variable, or a name in code."""

from __future__ import annotations

import re

_EXAMPLE = r"(?i)example|placeholder|redacted|your[_-]|[_-]here|changeme|dummy|x{6}|(.)\1{11}"
_STAND_IN = (
    r"(?ix) \$[{(].* | (?-i:\$[A-Z_][A-Z0-9_]*|\$(?:env:)?[A-Za-z_]+|[A-Z]+(?:_[A-Z]+)+)"
    r"| .*\{.*\} | \[.*\] | %\(?\w*\)?[s%]"
    r"| [*x.\u2026\u2022_-]+ | pw | bar | test | x-oauth-basic"
    r"| (?:(?:my|your|the|some|db|user|api|access|app|auth|personal|github|gitlab)[_-]?)*"
    r"(?:pass(?:wo?r?d)?|pwd|secret|token|key)"
)


def is_example(text: str) -> bool:
    return re.search(_EXAMPLE, text) is not None


def is_placeholder(password: str) -> bool:
    return is_example(password) or re.fullmatch(_STAND_IN, password) is not None


def looks_random(text: str) -> bool:
    """Whether much of a text is not words that could be spoken, as in `getUserToken` or `my-app-v2`."""
    words = re.findall(r"[A-Z]?[a-z]{2,}+|[A-Z]{3,}(?![a-z])", text)
    spoken = (
        word for word in map(str.lower, words) if not re.search(r"[^aeiouy]{5}|^[^aeiouy]+$|.{17}", word)
    )
    # Random letters often make a syllable by chance, and seldom a longer word.
    in_words = sum(len(word) if len(word) > 3 else len(word) / 2 for word in spoken)
    letters_and_digits = len(re.sub("[^A-Za-z0-9]", "", text))
    is_hex = re.fullmatch(r"[0-9a-fA-F-]+", text) is not None
    # A long name has separators or capitals between its words, and few numbers.
    is_unbroken = re.search(r"[a-z\d]{20}|[A-Z\d]{20}|(?:[A-Za-z]{1,9}+\d{1,9}+){3}", text) is not None
    return len(set(text)) > 6 and (is_hex or is_unbroken or in_words < 0.7 * letters_and_digits)
