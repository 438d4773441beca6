"""One invocation of loom: the options that every command takes, the notebook they name, and its output."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from loom_cli.cli.render.output import Output
from loom_cli.workspace import dot_loom
from loom_cli.workspace.discovery import home_of, is_notebook, nearest_notebook

if TYPE_CHECKING:
    from loom_cli.notebook import Notebook


class Session:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}
        self.out = Output()

    def setting(self, name: str) -> str | None:
        """A global option's value, or else that of its environment variable.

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

        if root is None:
            root = self.setting("root")
        if root and not create:
            root = _resolve_root(root)
        return Notebook.open(
            root,
            author=self.setting("author"),
            user=self.setting("user"),
            create=create,
            embedder=self.setting("embedder"),
            on_warning=self.out.warn,
            on_progress=self.out.progress.callback(),
        )

    @contextmanager
    def in_run(self, *, begin: bool = True) -> Iterator[Notebook]:
        """Open the notebook within the run that --run names, or else the run of the host's conversation."""
        notebook = self.open_notebook()
        run_id, home = self.setting("run"), None
        if run_id is None and notebook.root:
            home = home_of(notebook.root)
            run_id = _conversation_run(home)
        with ExitStack() as stack:
            if run_id is not None:
                run = stack.enter_context(notebook.run(run_id, home=home))
                if begin:
                    run.begin()
            yield notebook


def _resolve_root(named: str) -> str:
    """A relative --root that does not exist here is looked for in the folders above.

    Hooks teach an agent a --root that is relative to the project, and the agent uses it in any folder.
    """
    if os.path.isabs(named) or is_notebook(named):
        return named
    try:
        above = nearest_notebook(os.getcwd(), named)
    except OSError:
        return named
    if above is None:
        return named
    if not os.path.lexists(named):
        return above
    # A plain folder here has the same name, as `src/docs` may. A person means that folder, and an
    # agent means the notebook that records its conversation.
    is_name = os.path.basename(os.path.normpath(named)) not in (os.curdir, os.pardir)
    return above if is_name and _conversation_run(home_of(above)) else named


def _conversation_run(home: str) -> str | None:
    if not os.path.isdir(os.path.join(home, dot_loom.HOOKS)):
        return None  # No hook has run here, so nothing more need be loaded.
    from loom_cli.conversations.joining import run_of_shell

    return run_of_shell(home)
