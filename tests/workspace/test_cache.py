"""Caches are rebuilt when they are damaged, and only then."""

import sqlite3

import pytest
from support import WordEmbedder, slugs

from loom_cli import LimitError, Notebook, limits
from loom_cli.workspace.cache import Cache
from loom_cli.workspace.disk import DiskBackend


def run_sql(statement):
    def damage(path):
        db = sqlite3.connect(path)
        db.executescript(statement)
        db.close()

    return damage


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:40_000]),
    "garbage": lambda path: path.write_bytes(b"garbage" * 9000),
    "garbage inside": lambda path: path.write_bytes(
        path.read_bytes()[:16384].ljust(path.stat().st_size, b"\xff")
    ),
    "another version": run_sql("PRAGMA user_version = 99"),
    "a table missing": run_sql("DROP TABLE totals"),
    "a folder": lambda path: path.unlink() or path.mkdir(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_rebuilt(disk, root, damage):
    disk.attribute(True, disk.write("Title", "findable").slug)
    disk.list()
    for name in ("index.db", "outcomes.db"):
        DAMAGE[damage](root / ".loom/local" / name)
    assert [hit.cited_count for hit in disk.search("findable", boost_relevance=True)] == [1]


def caches(root):
    return {path.name: path.read_bytes() for path in (root / ".loom/local").glob("*.db")}


@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda db: int("x"), ValueError),
        (lambda db: {}["key"], KeyError),
        (lambda db: db.execute("SELECT nothing FROM t"), sqlite3.OperationalError),
        (lambda db: db.execute("SELECT ?", [object()]), sqlite3.Error),
        (lambda db: db.execute("INSERT INTO t VALUES (NULL)"), sqlite3.IntegrityError),
    ],
)
def test_a_callers_mistake_deletes_nothing(disk, root, portable, mistake, error):
    cache = Cache(
        DiskBackend(str(root)), ".loom/local/t.db", 1, "CREATE TABLE t (a NOT NULL)", portable=portable
    )
    cache.use(lambda db: db.execute("INSERT INTO t VALUES (7)"))
    with pytest.raises(error):
        cache.use(mistake)
    assert cache.use(lambda db: db.execute("SELECT a FROM t").fetchall()) == [(7,)]


def test_values_that_make_no_sense_rebuild_only_what_is_quick_to_make(disk, root):
    def total(db):
        return sum(a for (a,) in db.execute("SELECT a FROM t"))

    quick, slow = (
        Cache(
            DiskBackend(str(root)), f".loom/local/{portable}.db", 1, "CREATE TABLE t (a)", portable=portable
        )
        for portable in (False, True)
    )
    for cache in (quick, slow):
        cache.use(lambda db: db.execute("INSERT INTO t VALUES ('text')"))
    with pytest.raises(TypeError):
        slow.use(total)
    assert (quick.use(total), quick.exists(), slow.exists()) == (0, False, True)
    run_sql("DROP TABLE t")(root / ".loom/local/True.db")
    assert slow.use(total) == 0


def test_very_many_values_work_or_are_refused(root):
    nb = Notebook.open(root, create=True, embedder=WordEmbedder())
    many = [str(number) for number in range(limits.FILTER_VALUES)]
    nb.write("Title", "text 5", tags=many, kind="7", slug="n")
    nb.search("text")
    vectors = caches(root)["vectors.db"]
    for filters in ({"tag": many}, {"kind": many}, {"where": [f"tags={tag}" for tag in many]}):
        assert slugs(nb.list(limit=10**30, **filters)) == slugs(nb.search("text", **filters)) == ["n"]
        with pytest.raises(LimitError, match="Give fewer"):
            nb.list(**filters, by="one more")
    for query in (" ".join(many), " ".join(f'"{word} text"' for word in many[:800]) + " 5"):
        assert slugs(nb.search(query, limit=10**30, boost_relevance=True)) == ["n"]
    assert caches(root)["vectors.db"] == vectors
