"""Reads and writes git's trees and blobs, without touching the work tree or the index."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from loom_cli.workspace.gitcmd import Git, nul_joined

# With one of these attributes, what git stores is not the text that the work tree shows.
_CONVERSIONS = ("filter", "working-tree-encoding", "ident")


class Blob(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


Tree = dict[str, Blob]


def changed_paths(old: Tree, new: Tree) -> list[str]:
    return [path for path in old | new if old.get(path) != new.get(path)]


def set_entries(git: Git, entries: Mapping[str, Blob | None], no_object: str) -> None:
    """Put files in git's index, or with None take them out. Removals go first, to make room."""
    lines = (
        f"{blob.mode} {blob.id}\t{path}" if blob else f"0 {no_object}\t{path}"
        for path, blob in sorted(entries.items(), key=lambda entry: (entry[1] is not None, entry[0]))
    )
    git.output("update-index", "-z", "--index-info", stdin=nul_joined(lines))


def read_objects(git: Git, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The type and content of each named object, read by one process. Both are empty if it is missing."""
    asked = list(names)
    output = git.output("cat-file", "--batch", "-z", stdin=nul_joined(asked)) if asked else b""
    position = 0
    for name in asked:
        absent = os.fsencode(name) + b" missing\n"
        if output.startswith(absent, position):
            position += len(absent)
            yield "", b""
            continue
        start = output.index(b"\n", position) + 1
        _, kind, size = output[position:start].split()
        position = start + int(size) + 1
        yield kind.decode(), output[start : position - 1]


class Objects:
    """The object store of a repository. `git` runs in its top folder.

    Content passes through the user's filters for its path, so it is what the work tree would hold.
    """

    def __init__(self, git: Git) -> None:
        self.git = git
        self._trees: dict[str | None, Tree] = {None: {}}
        self._content: dict[tuple[str, str], bytes] = {}
        self._is_converted: dict[str, bool] = {}
        #: The `id` in each version of a note that has been read.
        self.note_ids: dict[tuple[str, Blob], str | None] = {}

    def tree(self, commit: str | None) -> Tree:
        """Every file of a commit by its path. For None, the tree is empty."""
        if commit and commit not in self._trees:
            lines = (line.partition("\t") for line in self.git.names("ls-tree", "-r", "-z", commit))
            self._trees[commit] = {path: Blob(*details.split()[::2]) for details, _, path in lines}
        return self._trees[commit]

    @contextmanager
    def with_attributes_of(self, commit: str, since: str | None) -> Iterator[Objects]:
        """The object store with `commit`'s .gitattributes in effect, if they differ from those of `since`.

        git reads attributes from the work tree, so it is given a scratch work tree with only those files.
        """
        rules, known = (
            {path: blob for path, blob in self.tree(one).items() if f"/{path}".endswith("/.gitattributes")}
            for one in (commit, since)
        )
        if rules == known:
            yield self
            return
        with tempfile.TemporaryDirectory(prefix="loom-rules-") as folder:
            with self.index_of(rules) as git:
                git.output("checkout-index", "--all", f"--prefix={folder}/")
            home = self.git.text("rev-parse", "--absolute-git-dir")
            objects = Objects(self.git.with_environment(GIT_DIR=home, GIT_WORK_TREE=folder))
            objects.git.folder, objects._trees = folder, self._trees
            yield objects

    def last_deleted(self, commit: str, candidates: Iterable[str]) -> Tree:
        """Among these paths, the file most recently deleted in a commit's history, in its last version."""
        options = "-1", "-z", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=D", "--format="
        pathspecs = (f":(top,literal){path}" for path in candidates)
        fields = self.git.names(
            "log", *options, "--full-history", "--no-show-signature", commit, "--", *pathspecs
        )
        if not fields:
            return {}
        old_mode, _, old_id, *_ = fields[0].lstrip("\n:").split()
        return {fields[1]: Blob(old_mode, old_id)}

    def versions(self, places: Iterable[str], *commits: str) -> list[tuple[str, Blob]]:
        """Each version that some commits, named as for `git log`, gave to the files under these paths."""
        options = "-z", "--raw", "-m", "--no-abbrev", "--no-renames", "--diff-filter=AM", "--format="
        pathspecs = (f":(top,literal){path}" for path in places)
        fields = self.git.names(
            "log", *options, "--root", "--full-history", "--no-show-signature", *commits, "--", *pathspecs
        )
        changes = zip(fields[::2], fields[1::2], strict=True)
        return list(dict.fromkeys((path, Blob(*details.split()[1:4:2])) for details, path in changes))

    def attributes(self, paths: Iterable[str], *names: str) -> Iterator[tuple[str, str]]:
        """Each path with each value that it has for these attributes, such as `unset`."""
        asked = nul_joined(paths)
        fields = (
            self.git.text("check-attr", "-z", "--stdin", *names, stdin=asked).split("\0") if asked else []
        )
        return (
            (path, value)
            for path, value in zip(fields[::3], fields[2::3], strict=False)
            if value != "unspecified"
        )

    def converted(self, paths: Iterable[str]) -> set[str]:
        """The paths whose content git changes on its way in and out, as git-crypt does."""
        paths = list(paths)
        unknown = {path: False for path in paths if path not in self._is_converted}
        if unknown:
            found = self.attributes(unknown, *_CONVERSIONS)
            self._is_converted |= unknown | {path: True for path, value in found if value != "unset"}
        return {path for path in paths if self._is_converted[path]}

    def fetch(self, files: Iterable[tuple[str, Blob]]) -> None:
        """Read many files at once, ahead of `read`."""
        wanted = {
            (path, blob.id) for path, blob in files if blob.is_file and (path, blob.id) not in self._content
        }
        converted = self.converted(path for path, _ in wanted)
        plain = [file for file in wanted if file[0] not in converted]
        contents = read_objects(self.git, (blob_id for _, blob_id in plain))
        self._content |= {file: data for file, (_, data) in zip(plain, contents, strict=True)}
        # Filtered files are read one at a time, because a batch reports their sizes before filtering.
        for path, blob_id in wanted.difference(plain):
            self._content[path, blob_id] = self.git.output("cat-file", "--filters", f"--path={path}", blob_id)

    def read(self, path: str, blob: Blob | None) -> bytes:
        """A file's content. An absent file, a link and a submodule have none."""
        if blob is None or not blob.is_file:
            return b""
        self.fetch([(path, blob)])
        return self._content[path, blob.id]

    def store(self, path: str, data: bytes, mode: str = "100644") -> Blob:
        how = f"--path={path}" if self.converted([path]) else "--no-filters"
        blob = Blob(mode, self.git.text("hash-object", "-w", how, "--stdin", stdin=data))
        self._content[path, blob.id] = data
        return blob

    def smudged(self, path: str, stored: bytes) -> bytes:
        """What the work tree would hold for what git stores."""
        return self.read(path, Blob("100644", self.git.text("hash-object", "-w", "--stdin", stdin=stored)))

    def cleaned(self, path: str, data: bytes) -> bytes:
        """What git would store for what the work tree holds."""
        return self.git.output("cat-file", "blob", self.store(path, data).id)

    def copy(self, source: str, blob: Blob, target: str) -> Blob:
        """The blob that holds the same content at another path, whose filters may differ."""
        if source == target or not blob.is_file or not self.converted([source, target]):
            return blob
        return self.store(target, self.read(source, blob), blob.mode)

    @contextmanager
    def index_of(self, tree: Tree) -> Iterator[Git]:
        """A `Git` with a scratch index that holds these files."""
        with tempfile.TemporaryDirectory(prefix="loom-index-") as folder:
            git = self.git.with_environment(GIT_INDEX_FILE=os.path.join(folder, "index"))
            set_entries(git, tree, "")
            yield git

    def write_tree(self, tree: Tree) -> str:
        with self.index_of(tree) as git:
            return git.text("write-tree")
