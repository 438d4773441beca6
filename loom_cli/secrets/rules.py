"""Finds secrets by the shapes that their vendors give them, or by their labels. Looking random is not enough.

Every write is checked, so a pattern is compiled only once its prefix has been seen.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from loom_cli.secrets.labelled import find_labelled
from loom_cli.secrets.placeholders import is_example, is_placeholder

#: What takes a secret's place. It means nothing to YAML, JSON, Markdown or a URL.
MASK = "REDACTED"

_ALNUM = "[A-Za-z0-9]"
_WORD = "[A-Za-z0-9_-]"
_HEX = "[0-9a-f]"
_BASE64 = "[A-Za-z0-9+/]"

# Each row is a kind of token, its prefixes, and the pattern after the prefix. `find_secrets` relies on
# every prefix being part of a run of at least _RUN letters, digits and `_-./+`.
_TOKENS = (
    ("an AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,255}"),
    ("a GitHub token", "ghs_", r"\w{1,40}_eyJ[\w-]{10,2000}+(?:\.[\w-]{10,8000}+){2}"),
    ("a GitHub token", "github_pat_", r"\w{40,255}"),
    ("a GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas-", _WORD + r"{20,300}(?:\.\w\w\.\w{9})?"),
    ("a GitLab token", "glft- glimt- glagent- glsoat- glffct- GR1348941", _WORD + "{20,300}"),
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
    ("a Hugging Face token", "hf_ api_org_", _ALNUM + "{34,64}"),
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
    ("a Sentry token", "sntrys_ sntryu_ sntrya_", r"[\w+/=]{60,500}"),
    ("a Tailscale key", "tskey-", r"[a-z]{3,10}-\w{8,20}-\w{20,64}"),
    ("a Supabase key", "sbp_ sb_secret_", _WORD + "{30,64}"),
    ("a Doppler token", "dp.pt. dp.sa. dp.ct. dp.st.", r"(?:[\w-]{2,35}\.)?" + _ALNUM + "{40,44}"),
    ("a Postman key", "PMAK-", _HEX + "{24}-" + _HEX + "{34}"),
    ("an Amazon Bedrock key", "ABSK bedrock-api-key-", _BASE64 + "{60,4000}={0,2}"),
    ("a 1Password token", "ops_eyJ", r"[\w+/-]{100,4000}={0,3}"),
    ("a 1Password secret key", "A3-", r"[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}"),
    ("an Alibaba Cloud key", "LTAI", _ALNUM + "{20}(?![A-Za-z0-9])"),
    ("an Adobe secret", "p8e-", _WORD + "{32}"),
    ("an Airtable token", "pat", _ALNUM + r"{14}\." + _HEX + "{64}"),
    ("an Artifactory key", "AKCp cmVmd", _ALNUM + "{59,69}(?![A-Za-z0-9])"),
    ("a Brevo key", "xkeysib-", _HEX + "{64}-" + _ALNUM + "{16}"),
    ("a Buildkite token", "bkua_", _ALNUM + "{40,64}"),
    ("a CircleCI token", "CCIPAT_ CCIPRJ_", r"\w{50,80}"),
    ("a Clojars token", "CLOJARS_", _ALNUM + "{60}"),
    ("a Dynatrace token", "dt0c01.", _ALNUM + r"{24}\." + _ALNUM + "{64}"),
    ("a Figma token", "figd_", _WORD + "{38,64}"),
    ("a Fly.io token", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/-]{43,4000}={0,3}"),
    ("a Grafana token", "glc_ eyJrIjoi", _BASE64 + "{32,400}={0,3}"),
    ("a Heroku key", "HRKU-", _WORD + "{36,64}"),
    ("a LangSmith key", "lsv2_pt_ lsv2_sk_", _HEX + "{32}_" + _HEX + "{10}"),
    ("a Mailgun key", "key-", _HEX + "{32}(?![A-Za-z0-9])(?<![_-]key-.{32})"),
    ("a Netlify token", "nfp_", _ALNUM + "{36,64}"),
    ("a New Relic key", "NRAK-", "[A-Z0-9]{27}"),
    ("an NVIDIA key", "nvapi-", _WORD + "{60,99}"),
    ("a Pinecone key", "pcsk_", r"\w{60,99}"),
    ("a PlanetScale token", "pscale_tkn_ pscale_pw_ pscale_oauth_", r"[\w=.-]{31,63}[\w=-]"),
    ("a Prefect key", "pnu_", _ALNUM + "{36}"),
    ("a Pulumi token", "pul-", _HEX + "{40}"),
    ("a Sourcegraph token", "sgp_", r"(?:\w{5,16}_)?[0-9a-fA-F]{40}"),
    ("a Square token", "sq0atp- sq0csp-", _WORD + "{22,60}"),
    ("a Tavily key", "tvly-", _WORD + "{32,64}"),
    ("a private key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("a JSON web token", "eyJ", r"(?<![_-]eyJ)[\w-]{10,2000}+\.eyJ[\w-]{10,8000}+\.[\w-]{20,2000}"),
)
_RUN = 20
# Tokens whose fixed part is not at their start. Each row is a kind, that part, and the whole pattern.
_MARKED_INSIDE = (
    ("an Azure AD secret", "Q~", r"(?<![\w~])[\w~.-]{3}\dQ~[\w~.-]{31,34}(?![\w~-])"),
    ("an Azure key", "JQQJ99", r"\b[A-Za-z0-9]{52}JQQJ99[A-Za-z0-9]{26}\b"),
    ("a Terraform token", ".atlasv1.", r"(?<![A-Za-z0-9])[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,99}"),
    ("a Telegram token", ":A", r"(?<!\d)\d{5,16}+:A[\w-]{34}(?![\w-])"),
    ("an OpenShift token", "sha256~", r"sha256~[\w-]{43}"),
)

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
    # With a slash in it, what follows the colon could also be a port or a drive's folder, and then a path.
    (
        "a password in a URL",
        "://",
        r"""(?![A-Za-z]:[/\\])[^\s:/?#\[\]"'<>`@]{0,200}+:(?!\d{1,5}[/?#,;)|]|\$?[{\[]|[$%]\w*/|\w+://|(?i:\w{0,20}port)/)"""
        r"""(?=[^\s/@]{0,200}+/)([^\s@"'<>`]{3,200}+)@(?!sha256:)[\w\[]""",
    ),
    ("a password in a URL", "?password= &password=", r"""([^\s&#"'<>`)\\]{1,200})"""),
    ("a password in a URL", ";password= ;Password=", r"""([^\s;"'<>`()\\]{1,200}+)(?!\()"""),
)

_Rule = tuple[str, str, str]
_BY_PREFIX: list[_Rule] = [(prefix, kind, rest) for kind, all_, rest in _TOKENS for prefix in all_.split()]
_BY_CONTEXT: list[_Rule] = [
    (start, kind, rest) for kind, starts, rest in _IN_CONTEXT for start in starts.split()
]
# Translates each byte that can be part of a run to `a` (97), and any other to a space (32).
_SHAPES = bytes(97 if chr(byte).isalnum() or chr(byte) in "_-./+" else 32 for byte in range(256))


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
    found += [
        Secret(*token.span(), kind)
        for kind, sign, pattern in _MARKED_INSIDE
        if sign in text
        for token in re.finditer(pattern, text, re.ASCII)
        if not is_example(token[0])
    ]
    # A rule that knows the shape says better where a secret ends, and what it is.
    shaped = bytearray(len(text) if found else 0)
    for start, end, _ in found:
        shaped[start:end] = b"\1" * (end - start)
    found += [Secret(*one) for one in find_labelled(text) if 1 not in shaped[one[0] : one[1]]]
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
        if not (is_words or is_example(own_part) or _is_in_encoded_data(text, start, end)):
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
        if not (is_default or is_placeholder(found[1])):
            yield Secret(*found.span(1), kind)
