"""The `loom` program: runs one command, and turns whatever happens into an exit code."""

from __future__ import annotations

import gc
import os
import sys

from loom_cli import errors

INTERRUPTED = 130
PIPE_CLOSED = 141
_EXIT_CODES: dict[type[errors.LoomError], int] = {
    errors.NoMatchError: 1,
    errors.InvalidInputError: 2,
    errors.NotFoundError: 3,
    errors.OwnershipError: 4,
    errors.PathAccessError: 4,
    errors.ConflictError: 5,
    errors.LoomError: 6,
}


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Under an ASCII or Latin-1 locale, Python cannot encode every file name. Restart in UTF-8 mode.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "loom_cli", *sys.argv[1:]])
    # Garbage collection during imports and the interpreter's shutdown take a fifth of a short command.
    # So collect less often, and leave through `os._exit`.
    gc.set_threshold(100_000, 50, 100)
    if "hook" in sys.argv:
        from loom_cli.cli.hook import HookProcess, hook_options

        options = hook_options(sys.argv[1:])
        if options is not None:
            HookProcess(options).run()
    from contextlib import suppress

    try:
        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    with suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(code)


def run(arguments: list[str]) -> int:
    from contextlib import suppress

    from loom_cli.cli import app
    from loom_cli.cli.render.output import prepare_streams
    from loom_cli.cli.session import Session

    prepare_streams()
    session = Session()
    try:
        try:
            return app.invoke(session, arguments)
        finally:
            session.out.finish()
    except errors.LoomError as error:
        failure = error
    except BrokenPipeError:
        return PIPE_CLOSED
    except MemoryError:
        failure = errors.LimitError("There is not enough memory for this input. Split it into parts.")
    except OSError as error:
        failure = errors.StorageError(
            f"The system refused: {error}. Check the disk and where the output goes."
        )
    with suppress(OSError):
        session.out.fail(failure)
    return next(code for kind, code in _EXIT_CODES.items() if isinstance(failure, kind))
