"""The pieces of each syntax that loom reads."""

from __future__ import annotations


def _pieces(spaced: str, *others: str) -> list[str]:
    return [*spaced.split(), *others, " ", " ", "\n", "\n", "a", "\u00a7"]


WORDS = _pieces(
    "- -- . / : :: :// @ _ + # A aB AB 1 v1 the \" ' , ( * ! ? 中 中文。 か\u3099 "
    "\u1112\u1161 \u0316\u0301 \u0f73 "
    "\uff9e \u200d \ufdfa é и\u0306 \u0130 \u0915\u093f \U0001f600 \u201c \u0e33 needle .md",
    "\r",
    "\t",
    "\0",
    "\u3000",
)
MARKDOWN = _pieces(
    "[ ] [[ ]] ( ) ]( ![ ]: [a] [a](b) [[a]] [^ [^a]: ` `` ``` ~~~ $ $$ \\ < "
    "> <a <a> </a> <!-- --> <? <![CDATA[ <!A "
    '<script <pre> href= srcset=" " \' # #a #[[ = === - --- * _ | |-| : & &a; '
    "% %% ^a 1. , . / http:// \u0316\u0301",
    *(
        "\n\n",
        "\r\n",
        "\r",
        "\t",
        "    ",
        "- ",
        "> ",
        "# ",
        "- # a\n",
        "1. ",
        "[a]: b\n",
        "<a ",
        "a\n",
        " #a",
    ),
)
LINKS = _pieces(
    "[[ ]] [[a]] [[a\u00a7]] [[a#\u00a7]] [[a|\u00a7]] [a]( [a](a.md) ) ../ a/ .md .png %41 # | #a"
)
EDITORS_DATA = _pieces(
    "data: data:a/b ;a ;base64, ,% [a]: ``` ```compressed-json <!--SR: [//begin]: "
    ":LOGBOOK: CLOCK: :END: (( ^abcdef "
    '<svg <svg>< </svg> <style <script > < ` %% :: ![ ![a](b) <img #a style=" <a [[a]] [[ , -',
    *(
        "%% kanban:settings",
        "# Drawing\n",
        "```json\n",
        "id:: ",
        "tags:: ",
        "a:: b\n",
        "- ",
        " ^",
        "Ab1" * 21,
    ),
    *("\n```\n", "\n\n", "\t", "<<<<<<< a\n", "=======\n", ">>>>>>> b\n"),
)
YAML = _pieces(
    "[ ] { } , : \" ' \\ # &a *a ! !! | > ? - --- ... % {{ \u0316\u0301 1 . 2026-01-01",
    *(
        "a: ",
        "k\u00a7: ",
        "k\u00a7: v\n",
        "tags: ",
        "tags:\n",
        "title: ",
        "aliases: ",
        "about: ",
        "created_at: ",
    ),
    *("- ", "- t\u00a7\n", "t\u00a7, ", "? ", " #", "a: b: c\n", "\r\n", "\r", "\t", "  ", "tags: [", "]\n"),
)
TOML = _pieces(
    '[ ] [[ ]] { } , . a. .a = " \' """ \\ # 1 "a". _ true',
    *(
        "a = ",
        "k\u00a7 = 1\n",
        "a.k\u00a7 = 1\n",
        "[t\u00a7]\n",
        "[a.t\u00a7]\n",
        "[[a]]\n",
        "tags = [",
        '"t\u00a7", ',
    ),
    *("]\n", "# a\n", "k\u00a7.a = 1\n", "a.k\u00a7 = 1, ", "\r\n", "\t"),
)
JSON = _pieces(
    '{ } [ ] , : " \\ \\" // /* */ 1 1e null "a" "a": {"a": "k\u00a7":1, {} [], \\ud800 "hooks":',
    "\r\n",
    "\t",
)
SECRETS = _pieces(
    ':// : @ ?password= &password= { } ${ % my pass _ - . \\ \\n " > + = A x '
    "1 sk- ghp_ eyJ .eyJ ya29. AKIA SG. "
    "token password Bearer Authorization: cookie: sid= curl -u Q~ :A / ( "
    "AccountKey= secret_access_key discord.com/api/webhooks/ Version: ://u:p\u00a7q@h",
    *("-----BEGIN ", "-----BEGIN PRIVATE " + "KEY-----", "-----END ", "aB3dE5gH7jK9mN1pQ2rS4tU6vW8yZ0cF"),
)
TIMES = _pieces("1 2026 - : T Z + . , / d h mo UTC March 01 e \u0661", "\t")
GLOBS = _pieces("* ** **/ / ? [ ] [! [a-z] \\ ! # . - ^ *a a/ \u0316\u0301 &&")
SHELL = _pieces(
    "\" ' \\ ; && || | & ( ) < > << <<a <<- 2>&1 # $? = a=b 1 cat cd echo make",
    *("sh -c ", "uv run ", "env ", "make test", "cd a && ", "cat a;", "\\\n", "\t", "`", "[", "a-", "*"),
)
LINES = _pieces(
    "a\u00a7", "a\n", "b\n", "\u00a7\n", "\n\n", "<<<<<<< a\n", "=======\n", ">>>>>>> b\n", "<" * 47 + " \n"
)
OUTPUT = [
    *"\n a1./'\"(-",
    *(": ", "\x1b[", "E   ", "Error", "error: ", "FAILED a::", "a.py:1:2: ", "1 failed", "No module named "),
    *("<ide_a>", "</ide_a>", "</", "<system-\u00a7>", "\u7ee7\u7eed"),
]
RECORD = ["## Fix\n", "## Problem\n", "## Status\n", "**Fix:** ", "Status: ", "superseded by "]
