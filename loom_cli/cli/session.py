"""One run of the program: the options that every command takes, the notebook they name, and its output."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from loom_cli.cli.render.output import Output
from loom_cli.workspace import dot_loom

if TYPE_CHECKING:
    from loom_cli.notebook import Notebook


class Session:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}
        self.out = Output()

    def setting(self, name: str) -> str | None:
        """An option's value, else its variable's.

        An empty variable counts as unset, but not for the user or scope: there, falling back to the
        shared default would expose or mix up someone's data, so the library is left to refuse it.
        """
        if name in self.given:
            return self.given[name]
        value = os.environ.get(f"LOOM_{name.upper()}")
        return value if value or name in ("user", "memory_scope") else None

    def scope(self, option: str | None) -> str | None:
        return self.setting("memory_scope") if option is None else option

    def open_notebook(self, root: str | None = None, *, create: bool = False) -> Notebook:
        from loom_cli.notebook import Notebook

        return Notebook.open(
            self.setting("root") if root is None else root,
            author=self.setting("author"),
            user=self.setting("user"),
            create=create,
            embedder=self.setting("embedder"),
            on_warning=self.out.warn,
            on_progress=self.out.progress.callback(),
        )

    @contextmanager
    def in_run(self, *, begin: bool = True) -> Iterator[Notebook]:
        """The notebook, within the run that --run names, else that of the host's conversation."""
        notebook = self.open_notebook()
        with ExitStack() as stack:
            if (run_id := self.setting("run")) is not None or (run_id := _conversation(notebook.root)):
                run = stack.enter_context(notebook.run(run_id))
                if begin:
                    run.begin()
            yield notebook


def _conversation(root: str | None) -> str | None:
    if root is None or not os.path.isdir(os.path.join(root, dot_loom.HOOKS)):
        return None  # No hook has run here, so nothing more need be loaded.
    from loom_cli.conversations.joining import run_of_shell

    return run_of_shell(root)
