"""Shortens a long prompt or log. What is asked, or what failed, stands at its start or its end."""


def ends_of(text: str, head_chars: int, tail_chars: int) -> str:
    """The text with a line break in place of its middle, or all of it if it has no more than its ends."""
    if len(text) <= head_chars + tail_chars:
        return text
    return f"{text[:head_chars]}\n{text[-tail_chars:]}"
