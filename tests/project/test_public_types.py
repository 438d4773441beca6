"""A caller can name every type that the library returns, and can read every annotation at run time."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import pytest

import loom_cli
from loom_cli import InvalidInputError, Listing, Notebook, NotFoundError
from loom_cli.results import Result

# Only loom itself calls this method, and it returns the trash's stored form, which is not exported.
INTERNAL = "TrashBin.named"


def public_functions(cls):
    for name in dir(cls):
        member = getattr(cls, name, None)
        function = member.fget if isinstance(member, property) else member
        if inspect.isfunction(function) or inspect.ismethod(function):
            is_public = not name.startswith("_") or name in ("__call__", "__iter__", "__getitem__")
            if is_public and function.__module__.startswith("loom_cli"):
                yield f"{cls.__name__}.{name}", function


def classes_in(annotation):
    cls = get_origin(annotation) or annotation
    if inspect.isclass(cls) and cls.__module__.startswith("loom_cli"):
        yield cls
    for argument in get_args(annotation):
        yield from classes_in(argument)


def returned_types():
    """The classes that `Notebook` leads to. `get_type_hints` raises on an annotation it cannot resolve."""
    found, waiting = set(), [Notebook, loom_cli.Tool]
    while waiting:
        cls = waiting.pop()
        if cls in found:
            continue
        found.add(cls)
        annotations = [hint for name, hint in get_type_hints(cls).items() if not name.startswith("_")]
        for name, function in public_functions(cls):
            returned = get_type_hints(function)["return"]
            if name != INTERNAL:
                annotations.append(returned)
        waiting += [one for annotation in annotations for one in classes_in(annotation)]
        if issubclass(cls, Result):
            waiting += cls.__subclasses__()
    return found


def test_every_returned_type_is_exported_and_its_annotations_resolve():
    returned = returned_types()
    assert {loom_cli.Weighing, loom_cli.GrepLine, loom_cli.Trashed, loom_cli.Run} <= returned
    assert [cls for cls in returned if getattr(loom_cli, cls.__name__, None) is not cls] == []


def test_type_checkers_see_the_same_exports():
    tree = ast.parse(Path(loom_cli.__file__).read_text("utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    seen = {alias.asname: node.module for node in imports for alias in node.names if alias.asname}
    assert seen == {name: f"loom_cli.{module}" for name, module in loom_cli._MODULE_OF.items()}
    assert all(getattr(loom_cli, name).__name__ == name for name in loom_cli.__all__)


def test_exports_are_imported_only_when_used():
    script = "import sys, loom_cli; print([name for name in sys.modules if name.startswith('loom_cli.')])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_listings_take_an_index_or_a_slice(nb):
    for slug in "abc":
        nb.write("Pool", "Connections.", slug=slug)
    for listing in (nb.list(), nb.search("pool"), nb.files.ls(), nb.similar("a")):
        assert (listing[0], listing[-1]) == (listing.results[0], listing.results[-1])
        assert listing[1:] == listing.results[1:]
    with pytest.raises(IndexError):
        Listing()[0]


def test_set_verdict_writes_and_the_older_way_still_does(nb):
    nb.write("Pool", slug="pool")
    with nb.run("job") as run:
        run.attribute(True, "pool")
    assert nb.set_verdict("job", "failure") == nb.runs("job")
    assert (nb.runs("job").verdict, nb.read("pool").success_count) == ("failure", 0)
    assert nb.runs("job", verdict="success").verdict == "success"
    with pytest.raises(InvalidInputError):
        nb.set_verdict("job", "maybe")
    with pytest.raises(NotFoundError):
        nb.set_verdict("other", "success")
