"""A notebook's settings in `.loom/config.toml`, and the files that make a folder a notebook."""

from __future__ import annotations

from typing import Any, NamedTuple

from loom_cli import limits
from loom_cli.errors import InvalidInputError, NewerFormatError
from loom_cli.workspace import dot_loom
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.discovery import DEFAULT_FOLDER, is_notebook
from loom_cli.workspace.generated import ATTRIBUTES_PATH as ATTRIBUTES_PATH
from loom_cli.workspace.generated import mark_generated
from loom_cli.workspace.text import TextFile

FORMAT = 1
HISTORY_ATTRIBUTES = "**/.history/** -text -merge"
# Until `loom git setup` defines the driver in a clone, git merges these files as text.
DRIVER_ATTRIBUTES = ["*.md merge=loom", "**/memories/**/*.json merge=loom"]
SYNC_MESSAGE_EXAMPLE = '"docs: update the notebook"'

DEFAULT_CONFIG = f"""format = {FORMAT}

# Outcome records hold the searches that led to each note, and are committed to git.
# record_queries = false

# Files and folders that hold no notes.
# ignore = ["Templates", "*.excalidraw.md"]

# Search by meaning with the local model (needs the `semantic` extra).
# embedder = "local"

# How readily hooks show a note for a prompt: "low", "normal" or "high".
# sensitivity = "normal"
""".encode()


class Config(NamedTuple):
    record_queries: bool = True
    ignore: tuple[str, ...] = ()
    embedder: str | None = None
    unknown_keys: tuple[str, ...] = ()
    use_gitignore: bool = False
    secrets: str = "warn"
    languages: tuple[str, ...] = ()
    record_prompts: bool = False
    ask_to_write: bool = True
    holdout: float = 0
    start_chars: int = 2000
    sensitivity: str = "normal"
    sync_message: str | None = None
    review: str = "optional"
    #: By host, the commands whose exit status says whether a conversation succeeded.
    checks: tuple[tuple[str, tuple[str, ...]], ...] = ()
    #: The name of each source, with its path from the top of the work tree.
    sources: tuple[tuple[str, str], ...] = ()

    @property
    def all_checks(self) -> list[str]:
        return list(dict.fromkeys(check for _, checks in self.checks for check in checks))


def default_root() -> str:
    """Where `init` makes a notebook if no folder is named. A current folder that is a notebook is kept."""
    return "." if is_notebook(".") else DEFAULT_FOLDER


def load_config(backend: Backend) -> Config:
    """The settings. A folder without the file has the defaults."""
    return parse_config(backend.read_optional(dot_loom.CONFIG, limits.MIB) or b"")


def parse_config(data: bytes) -> Config:
    text = TextFile(data)
    # Most notebooks change no setting, and need not wait for the TOML parser to load.
    if all(line in ("", f"format = {FORMAT}") or line.startswith("#") for line in text.lines()):
        return Config()
    from loom_cli.workspace.tomlfile import parse_table

    try:
        settings = parse_table("\n".join(text.lines()))
    except ValueError as error:
        raise InvalidInputError(f"{dot_loom.CONFIG} is not valid TOML: {error}. Correct that line.") from None
    return _checked(settings)


def _wrong(key: str, expected: str) -> InvalidInputError:
    return InvalidInputError(f"{dot_loom.CONFIG} has an unusable `{key}`. Set it to {expected}.")


def _switch(settings: dict[str, Any], key: str) -> bool:
    value = settings.pop(key, Config._field_defaults[key])
    if not isinstance(value, bool):
        raise _wrong(key, "true or false")
    return value


def _ignore(given: Any) -> tuple[str, ...]:
    patterns = [given] if isinstance(given, str) else given
    if not _is_texts(patterns):
        raise _wrong("ignore", 'a list of globs, such as ["Templates"]')
    return tuple(pattern.replace("\\", "/") for pattern in patterns)


def _checks(given: Any) -> tuple[tuple[str, tuple[str, ...]], ...]:
    if not isinstance(given, dict) or not all(map(_is_texts, given.values())):
        raise _wrong("checks", 'lists of commands by host, such as {claude = ["make test"]}')
    return tuple((host, tuple(listed)) for host, listed in given.items())


def _sources(given: Any) -> tuple[tuple[str, str], ...]:
    if not isinstance(given, dict) or not _is_texts(list(given.values())):
        raise _wrong("sources", 'paths by name, such as {adr = "docs/adr"}')
    return tuple(given.items())


def _is_texts(given: Any) -> bool:
    return isinstance(given, list) and all(isinstance(one, str) for one in given)


def _languages(given: Any) -> tuple[str, ...]:
    if given == []:
        return ()
    from loom_cli.text.languages import LANGUAGES, language_named

    names = [language_named(str(name)) for name in (given if isinstance(given, list) else [given])]
    if None in names:
        raise _wrong("languages", f'a list such as ["german", "en"], from {", ".join(LANGUAGES)}')
    return tuple(filter(None, names))


def _checked(settings: dict[str, Any]) -> Config:
    version = settings.pop("format", FORMAT)
    if type(version) is not int or version < 1:
        raise _wrong("format", str(FORMAT))
    if version > FORMAT:
        raise NewerFormatError(
            f"This notebook has format {version}, and this loom knows format {FORMAT}. Upgrade loom."
        )
    embedder = settings.pop("embedder", None)
    if embedder not in (None, "local"):
        # A notebook may be a stranger's, so it cannot choose a model, a folder or an endpoint.
        raise _wrong("embedder", '"local", and name any other embedder in LOOM_EMBEDDER')
    secrets = settings.pop("secrets", Config().secrets)
    if secrets not in ("warn", "refuse", "off"):
        raise _wrong("secrets", '"warn", "refuse" or "off"')
    holdout = settings.pop("holdout", 0)
    if type(holdout) not in (int, float) or not 0 <= holdout <= 1:
        raise _wrong("holdout", "a share from 0 to 1, such as 0.1")
    start_chars = settings.pop("start_chars", Config().start_chars)
    if type(start_chars) is not int or start_chars < 0:
        raise _wrong("start_chars", "a whole number, 0 or more")
    sensitivity = settings.pop("sensitivity", Config().sensitivity)
    if sensitivity not in ("low", "normal", "high"):
        raise _wrong("sensitivity", '"low", "normal" or "high"')
    review = settings.pop("review", Config().review)
    if review not in ("optional", "required"):
        raise _wrong("review", '"optional" or "required"')
    sync_message = settings.pop("sync_message", None)
    if sync_message is not None and not (isinstance(sync_message, str) and sync_message.strip("\0 \t\n")):
        raise _wrong("sync_message", f"the text of a commit, such as {SYNC_MESSAGE_EXAMPLE}")
    return Config(
        sync_message=sync_message,
        review=review,
        sensitivity=sensitivity,
        embedder=embedder,
        secrets=secrets,
        holdout=holdout,
        start_chars=start_chars,
        record_queries=_switch(settings, "record_queries"),
        ask_to_write=_switch(settings, "ask_to_write"),
        record_prompts=_switch(settings, "record_prompts"),
        use_gitignore=_switch(settings, "use_gitignore"),
        ignore=_ignore(settings.pop("ignore", [])),
        languages=_languages(settings.pop("languages", [])),
        checks=_checks(settings.pop("checks", {})),
        sources=_sources(settings.pop("sources", {})),
        unknown_keys=tuple(settings),  # This must come last, after the known keys have been popped.
    )


def initialise(backend: Backend, settings: bytes = b"") -> bool:
    """Make a folder a notebook. Returns False if it was one already."""
    load_config(backend)  # Refuse a newer format or bad settings before anything is written.
    with backend.lock():
        mark_generated(backend)
        add_attributes(backend, DRIVER_ATTRIBUTES)
        is_new = backend.kind(dot_loom.CONFIG) is None
        if is_new:
            backend.write({dot_loom.CONFIG: DEFAULT_CONFIG + settings})
    return is_new


def add_attributes(backend: Backend, lines: list[str]) -> None:
    """Append the lines that `.gitattributes` lacks, and the line that protects revisions from git."""
    present = [line.split() for line in TextFile(backend.read_optional(ATTRIBUTES_PATH) or b"").lines()]
    added = [line for line in lines if line.split() not in [*present, [], HISTORY_ATTRIBUTES.split()]]
    # The revisions' line must come last: `*.md` matches them too, and git obeys the last match.
    if added or HISTORY_ATTRIBUTES.split() not in present:
        append_lines(backend, ATTRIBUTES_PATH, [*added, HISTORY_ATTRIBUTES])


def append_lines(backend: Backend, path: str, lines: list[str]) -> None:
    """Add lines to one of git's settings files, in that file's encoding and with its line endings."""
    file = TextFile(backend.read_optional(path) or b"")
    gap = "\n" if file.text and not file.text.endswith(("\n", "\r")) else ""
    added = gap + "".join(line + "\n" for line in lines)
    backend.write({path: file.encode(file.raw + file.with_own_newlines(added))})
