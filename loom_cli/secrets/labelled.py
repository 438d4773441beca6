"""Finds the secrets that have no shape of their own, by the variable, header or option that holds them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loom_cli.secrets.placeholders import is_placeholder, looks_random

#: Where a secret starts and ends, and its kind.
Found = tuple[int, int, str]

# Most text has none of these, and then needs no pattern.
_SIGNS = "pass", "pwd", "secret", "token", "key", "auth", "credential", "bearer", "cookie", "_pat"
_PASSWORD = r"pass(?:wo?r?d|phrase)|(?<=[_-])(?:pass|pwd)|(?<=;)pwd"
_KEY = (
    r"secret|(?<!page)(?<!page_)token|credentials?|auth|(?-i:_PAT|(?<!PUBLIC)(?<!CACHE)(?<!_PUB)_KEY)"
    r"|(?:api|app|access|account|admin|client|encryption|license|master|private|service|signing|subscription)"
    r"[ _-]?key"
)
_ENDING = r"(?:[_-]?(?:key|base|value|prod|production|staging|dev|live|old|new|\d)){0,3}+"
# The label may be quoted, in bold, or the index of a mapping. It may have a type, as in `token: str = "..."`.
_SEPARATOR = (
    r"""[\\"'`*\]]{0,3}+(?:[ \t]{0,20}+(?P<sign>(?:: ?str(?:ing)? ?)?=>?|:=?|[>|])\**+|(?: is)?(?= ))"""
)
# Without quotes, a value ends where the next one of a URL or a connection string begins.
_VALUE = (
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>[^\s"'`]{6,4000}?)\\?(?P=quote)"""
    r"""|["'`]?+(?P<bare>(?:(?![&;,][A-Za-z_ ]{3,30}=|</|\\[nrt"])[^\s"'`]){6,4000}+))"""
)
_LABELLED = (
    rf"(?i)(?:(?P<password>{_PASSWORD})|{_KEY}){_ENDING}{_SEPARATOR}[ \t]{{0,20}}+"
    rf"(?![a-z_.-]{{0,40}}?(?:{_PASSWORD}|{_KEY})[=:\s]){_VALUE}"
)
_PLAIN = r"[\w.~+/|:-]+=*"
_CODE = r"[{}\[\]\\;,]"
_TOKEN = r"([\w.~+/=|:-]{8,4000}+)"
_HEADERS = (
    rf"(?i)bearer[ \t]{{1,5}}+{_TOKEN}",
    rf"""(?i)authorization[\\"'\]]{{0,3}}+ ?[:=,] ?[\\"']{{0,2}}+(?:[a-z-]{{3,12}} )?{_TOKEN}""",
)
# Programs that take a password as an option, and the pattern of that option.
_OPTIONS = (
    ("curl", r"""(?:-[a-zA-Z]{0,5}[uU] ?|--(?:proxy-)?user[ =])["']?[^\s:"']{0,100}+:["']?"""),
    ("mysql", r"""-p["']?"""),
    ("sshpass", r"""-p ?["']?"""),
    ("docker login", r"""-p ["']?"""),
    ("redis-cli", r"""-a ["']?"""),
)
# What code and prose put after such a label.
_REFERENCE = r"""(?x)
      [$@]?[A-Za-z_][\w$]*+ (?: (?:\??\.|::|->) [A-Za-z_$]++\d? )++ [!?]?          # a member
    | [a-z]{2,}+\d{0,2}+ (?: \.[a-z][a-z\d_]{0,15}+ | \.[A-Z][A-Z\d_]*+ )++        # one with digits
    | [$@]?[A-Za-z_]\w*+ (?: (?:\??\.|::|->) [a-z_]\w*+ )++ [(\[].*                # a method's call
    | [A-Z]{0,5}+[a-z_]{3,}+ (?:[A-Z][a-z_]{2,}+|[A-Z]{2,4}|\d\d?_?)*+ [(\[<].*    # a function's call
    | [~.]{0,2} (?:/[a-z._-][a-z\d._-]*+)++ /? | [a-z][a-z+]{1,15}://.* | arn:.*   # a path or an address
    | 0x[\dA-Fa-f]{1,8} | \d++[.:-][\d.:-]*+                                       # a constant or a date
    | (?: <[A-Za-z_-]{3,}+(?:>|$) | \{\{ | \{[a-z_]{3} | \[\[ | \$[{(] ).*         # a template or a link
    | .*(?:\.\.\.|\*\*\*).*                                                        # a shortened key
"""


def find_labelled(text: str) -> Iterator[Found]:
    lower = text.lower()
    if any(sign in lower for sign in _SIGNS):
        yield from _in_variables(text)
        yield from _in_headers(text, lower)
    for program, option in _OPTIONS:
        if program in text:
            yield from _in_options(text, program, option)


def _in_variables(text: str) -> Iterator[Found]:
    for found in re.finditer(_LABELLED, text, re.ASCII):
        part = "quoted" if found["quoted"] else "bare"
        value = found[part] if found["quoted"] else found[part].rstrip(".,;:)]}")
        start = found.start(part)
        # In prose, "password: argon2 hashes" tells of passwords, and gives none.
        ends_line = text[found.end() : found.end() + 1] in "\r\n"
        is_set = found["sign"] == "=" or (found["sign"] == ":" and (found["quoted"] or ends_line))
        # Punctuation is more often code than a secret, unless the value is all that is assigned.
        is_plain = re.fullmatch(_PLAIN, value) is not None
        if found["password"]:
            if (is_set and _is_chosen_password(value)) or ((is_plain or is_set) and _is_random(value, 12)):
                yield start, start + len(value), "a password"
        elif (is_plain or (is_set and not re.search(_CODE, value))) and _is_random(value, 16):
            yield start, start + len(value), "a key or token"


def _in_headers(text: str, lower: str) -> Iterator[Found]:
    for pattern in _HEADERS if "bearer" in lower or "authorization" in lower else ():
        for found in re.finditer(pattern, text, re.ASCII):
            value = found[1].rstrip(".:")
            is_basic = found[0].lower().removesuffix(found[1].lower()).endswith("basic ")
            if _holds_a_password(value) if is_basic else _is_random(value, 16):
                yield found.start(1), found.start(1) + len(value), "a token in a header"
    for header in re.finditer(r"(?i)cookie[\"']?(?::| [\"']).*", text) if "cookie" in lower else ():
        cookies = re.compile(r"(?i)(?:sess(?:ion)?|sid|jwt)(?:_?id)?=([\w.%+/=:-]{16,4000}+)", re.ASCII)
        for found in cookies.finditer(text, *header.span()):
            if _is_random(found[1], 16):
                yield *found.span(1), "a session cookie"


def _in_options(text: str, program: str, option: str) -> Iterator[Found]:
    options = re.compile(rf"""(?<=\s){option}([^\s"'`]{{4,200}}+)""")
    # A command ends with its line, unless that ends in a backslash.
    for command in re.finditer(rf"\b{program}(?:\\\r?\n|[^\n`])*+", text):
        for found in options.finditer(text, *command.span()):
            if _is_random(found[1], 12) or _is_chosen_password(found[1]):
                yield *found.span(1), f"a password for {program}"


def _is_literal(value: str) -> bool:
    return value.isascii() and not (is_placeholder(value[:200]) or re.fullmatch(_REFERENCE, value[:200]))


def _is_random(value: str, shortest: int) -> bool:
    return len(value) >= shortest and _is_literal(value) and looks_random(value[:200])


def _is_chosen_password(value: str) -> bool:
    """One that a person chose, like `Summer2024!`. Without a digit or a symbol it could be a name."""
    is_mixed = re.search("[A-Za-z]", value) and re.search(r"[\d!@#%^&*]", value)
    name = value.rstrip("0123456789!")
    return bool(len(value) >= 6 and is_mixed and _is_literal(value) and not is_placeholder(name))


def _holds_a_password(encoded: str) -> bool:
    """Whether HTTP's basic credentials are real ones."""
    import binascii

    try:
        user, colon, password = binascii.a2b_base64(encoded + "==").decode().partition(":")
    except ValueError:
        colon = ""
    return not is_placeholder((password or user)[:200]) if colon else _is_random(encoded, 16)
