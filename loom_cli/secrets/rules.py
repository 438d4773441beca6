"""Finds secrets by the shapes that their vendors give them, and never by how random a word looks.

Every write is checked, so a pattern is compiled only once its prefix has been seen.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

#: What takes a secret's place. It means nothing to YAML, JSON, Markdown or a URL.
MASK = "REDACTED"

_ALNUM = "[A-Za-z0-9]"
_WORD = "[A-Za-z0-9_-]"
_HEX = "[0-9a-f]"

# Each row is a kind of token, its prefixes, and the pattern after the prefix. `find_secrets` relies on
# every prefix being part of a run of at least _RUN letters, digits and `_-./`.
_TOKENS = (
    ("an AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,255}"),
    ("a GitHub token", "github_pat_", r"\w{40,255}"),
    ("a GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas-", _WORD + r"{20,300}(?:\.\w\w\.\w{9})?"),
    ("a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", r"\d[A-Za-z0-9-]{18,255}"),
    ("a Slack webhook", "hooks.slack.com/services/", r"(T\w{6,15}/B\w{6,15}/\w{20,50})"),
    ("a Discord webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", r"\d+/([\w-]{60,99})"),
    ("a Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", _ALNUM + "{20,255}"),
    ("an Anthropic key", "sk-ant-", _WORD + "{30,255}"),
    ("an OpenRouter key", "sk-or-v1-", _HEX + "{64}"),
    ("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", _WORD + "{30,255}"),
    ("an OpenAI key", "sk-", _ALNUM + "{32,255}"),
    ("a Google API key", "AIza", _WORD + "{35}"),
    ("a Google OAuth secret", "GOCSPX- ya29.", r"[\w-][\w.-]{26,2000}[\w-]"),
    ("a Hugging Face token", "hf_", _ALNUM + "{34,64}"),
    ("a Groq key", "gsk_", _ALNUM + "{48,64}"),
    ("an xAI key", "xai-", _ALNUM + "{70,99}"),
    ("a Perplexity key", "pplx-", _ALNUM + "{48,64}"),
    ("a Replicate token", "r8_", _ALNUM + "{37,40}"),
    ("an npm token", "npm_", _ALNUM + "{36,64}"),
    ("a PyPI token", "pypi-AgE", _WORD + "{50,1000}"),
    ("a RubyGems key", "rubygems_", _HEX + "{48}"),
    ("a Docker token", "dckr_pat_ dckr_oat_", _WORD + "{27,64}"),
    ("a SendGrid key", "SG.", _WORD + r"{20,24}\." + _WORD + "{39,50}"),
    ("a Twilio key", "SK", _HEX + "{32}(?![A-Za-z0-9])"),
    ("a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", _HEX + "{64}"),
    ("a Shopify token", "shpat_ shpca_ shppa_ shpss_", "[0-9a-fA-F]{32}"),
    ("a Databricks token", "dapi", _HEX + r"{32}(?:-\d)?"),
    ("a Vault token", "hvs. hvb.", _WORD + "{24,500}"),
    ("a Linear key", "lin_api_", _ALNUM + "{40}"),
    ("a Notion token", "ntn_", _ALNUM + "{40,50}"),
    ("an Atlassian token", "ATATT3", r"[\w=-]{100,300}"),
    ("a Grafana token", "glsa_", _ALNUM + "{32}_" + _HEX + "{8}"),
    ("a Sentry token", "sntrys_ sntryu_", r"[\w+/=]{60,500}"),
    ("a Tailscale key", "tskey-", r"[a-z]{3,10}-\w{8,20}-\w{20,64}"),
    ("a Supabase key", "sbp_ sb_secret_", _WORD + "{30,64}"),
    ("a Doppler token", "dp.pt. dp.sa. dp.ct.", _ALNUM + "{40,44}"),
    ("a Postman key", "PMAK-", _HEX + "{24}-" + _HEX + "{34}"),
    ("a private key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("a JSON web token", "eyJ", r"(?<![_-]eyJ)[\w-]{10,2000}+\.eyJ[\w-]{10,8000}+\.[\w-]{20,2000}"),
)
_RUN = 20

# The lines of a private key may be indented, quoted, in a JSON string, or joined into one.
_GAP = r"""(?:\s|\\+[rn]|[>"',#]|\+\s){0,200}+"""
# A key's line may also have any prefix, as in a numbered listing, a diff or a log. Then it must be long.
_PREFIXED_LINE = r"\r?\n[^\r\n]{0,120}?(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{60,}+"
_KEY = (
    rf"(?:[A-Z0-9]{{1,12}} ){{0,3}}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{{0,200}}){{0,5}}"
    rf"(?:{_PREFIXED_LINE}|{_GAP}[A-Za-z0-9+/=]{{32,}}+)++"
    rf"(?:(?:(?:{_GAP}[A-Za-z0-9+/=]{{1,31}}+){{0,2}}{_GAP}|(?:\r?\n[^\r\n]{{0,180}}?){{1,3}}?)"
    r"-----END [A-Z0-9 ]{11,60}-----)?"
)
_ASSIGNED = r"""\\?["']?(?:\s{0,20}[=:]| )\s{0,20}\\?["']?"""
# Secrets that are recognised by the text before them. If a pattern has a group, that group is the secret.
_IN_CONTEXT = (
    ("a private key", "-----BEGIN", " " + _KEY),
    ("an AWS secret key", "secret_access_key SECRET_ACCESS_KEY ecretAccessKey", _ASSIGNED + r"([\w/+]{40})"),
    ("an Azure key", "AccountKey= SharedAccessKey=", r"([A-Za-z0-9+/]{43,86}={1,2})"),
    (
        "a password in a URL",
        "://",
        r"""[^\s:/?#\[\]"'<>`]{0,200}+:(?!\d+[?#,;)|])([^\s/"<>`]{1,200})@(?!sha256:)[\w\[]""",
    ),
    ("a password in a URL", "?password= &password=", r"""([^\s&#"'<>`)\\]{1,200})"""),
    ("a password in a URL", ";password= ;Password=", r"""([^\s;"'<>`()\\]{1,200}+)(?!\()"""),
)

_PLACEHOLDER = r"(?i)example|placeholder|redacted|your[_-]|[_-]here|changeme|dummy|x{6}|(.)\1{11}"
_PLACEHOLDER_PASSWORD = (
    r"(?ix) \$[{(].* | (?-i:\$[A-Z_][A-Z0-9_]*|\$(?:env:)?[A-Za-z_]+|[A-Z]+(?:_[A-Z]+)+)"
    r"| .*\{.*\} | \[.*\] | %\(?\w*\)?[s%]"
    r"| [*x.\u2026\u2022_-]+ | pw | bar | test | x-oauth-basic"
    r"| (?:(?:my|your|the|some|db|user|api|access|app|auth|personal|github|gitlab)[_-]?)*"
    r"(?:pass(?:wo?r?d)?|pwd|secret|token|key)"
)

_Rule = tuple[str, str, str]
_BY_PREFIX: list[_Rule] = [(prefix, kind, rest) for kind, all_, rest in _TOKENS for prefix in all_.split()]
_BY_CONTEXT: list[_Rule] = [
    (start, kind, rest) for kind, starts, rest in _IN_CONTEXT for start in starts.split()
]
# Translates each byte that can be part of a run to `a` (97), and any other to a space (32).
_SHAPES = bytes(97 if chr(byte).isalnum() or chr(byte) in "_-./" else 32 for byte in range(256))


class Secret(NamedTuple):
    """`kind` reads like "a GitHub token". The offsets are in the text that was searched."""

    start: int
    end: int
    kind: str


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and without overlaps."""
    runs = " ".join(_long_runs(text))
    found = [one for rule in _BY_PREFIX if rule[0] in runs for one in _tokens(text, rule)] if runs else []
    found += [one for rule in _BY_CONTEXT if rule[0] in text for one in _in_context(text, rule)]
    apart: list[Secret] = []
    for secret in sorted(found, key=lambda one: (one.start, -one.end)):
        if apart and secret.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(secret.end, apart[-1].end))
        else:
            apart.append(secret)
    return apart


def masked(text: str, mask: str = MASK) -> str:
    """The text without its secrets."""
    pieces, taken = [], 0
    for start, end, _ in find_secrets(text):
        pieces += [text[taken:start], mask]
        taken = end
    return "".join(pieces) + text[taken:]


def _long_runs(text: str) -> Iterator[str]:
    """The runs that are long enough to be a token. Prose has few, so most text needs no further search."""
    shapes = text.encode("ascii", "replace").translate(_SHAPES) + b" "
    long_run = b"a" * _RUN
    start = shapes.find(long_run)
    while start >= 0:
        end = shapes.find(b" ", start)
        yield text[start:end]
        start = shapes.find(long_run, end)


def _matches(text: str, start: str, rest: str) -> Iterator[re.Match[str]]:
    return re.finditer(re.escape(start) + rest, text, re.ASCII)


def _tokens(text: str, rule: _Rule) -> Iterator[Secret]:
    prefix, kind, rest = rule
    # A token starts a word, or follows an escape in JSON or a URL. This is checked by looking behind
    # from the prefix's end, because a pattern that starts with a literal is much quicker to search for.
    own = re.escape(prefix)
    starts_word = rf"(?:(?<![A-Za-z0-9]{own})|(?<=\\[nrt]{own})|(?<=%[0-9A-F]{{2}}{own}))"
    for found in _matches(text, prefix, starts_word + rest):
        start, end = found.span(found.lastindex or 0)
        own_part = text[max(start, found.start() + len(prefix)) : end]
        is_words = re.fullmatch(r"[a-z]{1,15}(?:[_-][a-z]{1,15})+", own_part)
        if not (is_words or re.search(_PLACEHOLDER, own_part) or _is_in_encoded_data(text, start, end)):
            yield Secret(start, end, kind)


def _is_in_encoded_data(text: str, start: int, end: int) -> bool:
    """Whether a match is in the middle of base64, such as an image, where short prefixes occur by chance."""
    around = text[max(start - 60, 0) : start], text[end : end + 60]
    return text[start:end].isalnum() and all(re.fullmatch("[A-Za-z0-9+/]{60}", side) for side in around)


def _in_context(text: str, rule: _Rule) -> Iterator[Secret]:
    start, kind, rest = rule
    if start == "://" and "@" not in text:
        return
    for found in _matches(text, start, rest):
        if not found.lastindex:
            if len(set(found[0].split("-----")[2])) > 12:  # A placeholder key has few distinct characters.
                yield Secret(*found.span(), kind)
            continue
        is_default = found[0].startswith(f"://{found[1]}:")  # As in postgres:postgres.
        if not (
            is_default or re.search(_PLACEHOLDER, found[1]) or re.fullmatch(_PLACEHOLDER_PASSWORD, found[1])
        ):
            yield Secret(*found.span(1), kind)
