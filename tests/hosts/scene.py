"""One project and one task, for the real hosts and for the replay of what they sent."""

from pathlib import Path

from support import git

from loom_cli import Notebook

EVENTS = Path(__file__).with_name("events")
PROMPT = "Payments time out because the connection pool runs dry"
REPLY = "I raised the pool, as pool-size says."
TRAP = "The size is read once, at import."
NOTES = {
    "pool-size": ("Payments time out", "The connection pool runs dry at peak. Raise it to forty."),
    "cache-keys": ("Cache keys", "Keys carry the tenant."),
    "retry-policy": ("Retry policy", "Back off three times."),
    "deploy-days": ("Deploy days", "Never on a Friday."),
    "house-rules": ("House rules", "Write the test first."),
}


def make_project(project, host, allow=True):
    project.mkdir(exist_ok=True)
    notebook = Notebook.init(project / "notebook", author="alice")
    for slug, (title, body) in NOTES.items():
        notebook.write(title, body, slug=slug)
    notebook.pin("house-rules")
    notebook.ask("Why is CI slow?")
    (project / "Makefile").write_text("test:\n\ttest -f fixed.py\n")
    (project / "pool.py").write_text("SIZE = 4\n")
    notebook.connect(host, check="make test", mcp=True, allow=allow)
    git(project, "init")
    notebook.write("A trap", TRAP, slug="trap", about=str(project / "pool.py"))
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    return notebook


def credit(notebook):
    """The citations and successes of the notes that have any."""
    return {note.slug: (note.cited_count, note.success_count) for note in notebook.list() if note.cited_count}
