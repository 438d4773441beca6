"""One invocation of loom: the options that every command takes, the notebook they name, and its output."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from loom_cli.cli.render.output import Output
from loom_cli.cli.render.text import count
from loom_cli.errors import LoomError
from loom_cli.workspace import dot_loom
from loom_cli.workspace.discovery import NoNotebookError, find_root, home_of, is_notebook, nearest_notebook
from loom_cli.workspace.user_folders import personal_root, stand_in

if TYPE_CHECKING:
    from loom_cli.conversations.joining import Joined
    from loom_cli.notebook import Notebook


class Session:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}
        self.is_personal = False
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

    def open_notebook(
        self, root: str | None = None, *, create: bool = False, or_stand_in: bool = False
    ) -> Notebook:
        """`or_stand_in` is for commands that are of use with only a personal notebook, such as `search`."""
        if root is None:
            root = self.given.get("root") if self.is_personal else self.setting("root")
        if root and not create:
            root = _resolve_root(root)
        elif root is None and not (create or self.is_personal):
            root = _nearest_root(or_stand_in)
        return self._open(root, create, self.is_personal)

    def open_personal(self) -> Notebook:
        return self._open(None, create=False, is_personal=True)

    def _open(self, root: str | None, create: bool, is_personal: bool) -> Notebook:
        from loom_cli.conversations.joining import host_of_shell
        from loom_cli.notebook import Notebook

        return Notebook.open(
            root,
            author=self.setting("author"),
            user=self.setting("user"),
            create=create,
            embedder=self.setting("embedder"),
            on_warning=self.out.warn,
            on_progress=self.out.progress.callback(),
            personal=is_personal,
            agent=host_of_shell(),
        )

    def offer_sources(self, notebook: Notebook) -> None:
        """At a terminal, ask whether to use the sources that were found. Elsewhere, name the command."""
        import shlex

        found = [] if notebook.user else notebook.sources.found()
        if not found:
            return
        listed = ", ".join(f"{one.path} ({count(one.notes, 'note')})" for one in found)
        self.out.tell(f"loom can also search and show these, where they lie: {listed}.")
        if self.out.can_ask() and not self.out.as_json and self.out.confirm("Use them as sources?"):
            names = ", ".join(one.name for one in notebook.sources.add(found=True))
            self.out.tell(f"Added {names}. `loom sources` lists them.")
        else:
            named = [] if _is_found_from_here(notebook.root) else ["--root", str(notebook.root)]
            self.out.tell(f"To use them, run `{shlex.join(['loom', *named, 'sources', 'add', '--found'])}`.")

    @contextmanager
    def in_run(self, *, begin: bool = True, or_stand_in: bool = False) -> Iterator[Notebook]:
        """Open the notebook within the run that --run names, or else the run of the host's conversation."""
        notebook = self.open_notebook(or_stand_in=or_stand_in)
        run_id, home = self.setting("run"), None
        if run_id is None and notebook.root:
            home = home_of(notebook.root)
            if joined := _conversation_run(home):
                run_id, notebook = joined.run, notebook.acting_as(agent=joined.host)
        with ExitStack() as stack:
            if run_id is not None:
                run = stack.enter_context(notebook.run(run_id, home=home))
                if begin:
                    run.begin()
            yield notebook


def _is_found_from_here(root: str | None) -> bool:
    try:
        return os.path.realpath(find_root(".")) == root
    except LoomError:
        return False


def _nearest_root(or_stand_in: bool) -> str:
    try:
        return find_root(".")
    except NoNotebookError as error:
        if not is_notebook(personal_root()):
            raise
        if or_stand_in:
            return stand_in()
        raise NoNotebookError(str(error) + " For your own notebook, give --personal.") from None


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


def _conversation_run(home: str) -> Joined | None:
    if not os.path.isdir(os.path.join(home, dot_loom.HOOKS)):
        return None  # No hook has run here, so nothing more need be loaded.
    from loom_cli.conversations.joining import run_of_shell

    return run_of_shell(home)
