"""The tools for notes and questions."""

from contextlib import suppress
from typing import Annotated, Any, Unpack

from loom_cli.agents.arguments import Json, Verbatim
from loom_cli.agents.paging import Limit, Offset, Page, TextOffset, text_page
from loom_cli.agents.tool import Call, tool
from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.hints import Command, hint
from loom_cli.index.filters import Filters
from loom_cli.notebook import Notebook
from loom_cli.notes.model import NoteInfo
from loom_cli.results import Listing
from loom_cli.workspace.user_folders import PERSONAL

Note = Annotated[str, "The note's slug, as other tools return it, or its whole title."]
Tags = Annotated[list[str] | None, "Short topic labels."]
About = Annotated[
    list[str] | None,
    "The code that it is about, each as PATH or PATH:FIRST-LAST from the top of the repository. "
    "Readers are then told when that code has changed.",
]
Personal = Annotated[
    bool, "True for the user's personal notebook, which is private and is shown in all their projects."
]

_WHICH_NOTEBOOK = (
    "What is about this project goes in its notebook, which the team shares. Set `personal` only for what "
    "is true of this user or their machine in every project, such as a preference."
)
_ALSO_PERSONAL = "A slug that starts with `me:` is in the user's personal notebook, and works here too."
_KINDS = "One of finding, decision, summary, artifact, plan, note; or another."
_PROPERTY_CHARS = 1500
_HIDDEN_KEYS = (
    "id",
    "path",
    "created_at",
    "updated_at",
    "passage",
    "explain",
    "last_cited_at",
    "body",
    "run",
)
_SIMILAR_NOTE_KEYS = (
    "slug",
    "title",
    "author",
    "lede",
    "score",
    "near_copy",
    "stale",
    "stale_because",
    "outdated",
    "draft",
    "disputes",
)
_HIDDEN_IF_EMPTY = (
    "disputes",
    "helpful_count",
    "properties",
    "properties_left_out",
    "about",
    "stale",
    "stale_because",
    "near_copy",
    "draft",
)


def _compact(note: NoteInfo) -> Json:
    """A note without the keys that would only use up a model's context."""
    shown = {
        key: value for key, value in note.to_dict().items() if key not in _HIDDEN_KEYS and value is not None
    }
    shown |= {"tags": note.tags[:30], **_properties(note)}
    return {key: value for key, value in shown.items() if value or key not in _HIDDEN_IF_EMPTY}


def _saved(call: Call, notebook: Notebook, note: NoteInfo) -> Json:
    """A note from either notebook, under the slug by which the other tools know it."""
    in_personal = {"slug": f"{PERSONAL}:{note.slug}", "source": PERSONAL}
    return _compact(note) | (in_personal if notebook is call.personal else {})


def _properties(note: NoteInfo) -> Json:
    """The properties that have a value and fit the budget. A long one is skipped, and later ones may fit."""
    kept, left_out, room = {}, 0, _PROPERTY_CHARS
    for key, value in note.properties.items():
        if not value:
            continue
        size = len(key) + len(str(value))
        if size <= room:
            kept[key] = value
            room -= size
        else:
            left_out += 1
    return {"properties": kept, "properties_left_out": left_out}


def _found(page: Page, notes: Listing[Any], filters: Filters) -> Json:
    """A page of notes. If it is empty, a hint names the filters: models guess values such as kind "any"."""
    output = page.of(notes.results, notes.skipped, _compact)
    narrowing = [f"`{name}`" for name, value in filters.items() if value and name != "include_archived"]
    if narrowing and not notes.results:
        output["hint"] = (
            f"Nothing was found with {' and '.join(narrowing)} set. Leave filters out to see more."
        )
    return output


@tool("search", read_only=True)
def search_notes(
    call: Call,
    query: Annotated[str, "What to look for. Put an exact phrase in double quotes."],
    limit: Limit = 10,
    offset: Offset = 0,
    **filters: Unpack[Filters],
) -> Json:
    """Search the shared notebook. Do this before you start a task: another agent may have solved it.
    Give keywords, an identifier or a whole question. Hits hold only a snippet, so call read_note
    on those that look useful.
    """
    page = Page(limit, offset)
    hits = call.nb.search(query, limit=page.needed, boost_relevance=True, **filters)
    instead = {"searched_instead": hits.searched_instead} if hits.searched_instead else {}
    return _found(page, hits, filters) | {"warnings": hits.warnings} | instead


@tool("read", read_only=True)
def read_note(
    call: Call,
    note: Note,
    version: Annotated[str | int | None, "A `version` or `name` from list_versions."] = None,
    offset: TextOffset = 0,
    lines: Annotated[
        str | None, "Only these lines of its file, such as 10-40. A hit's `line` is one."
    ] = None,
) -> Json:
    """Read a note in full. The notes you read are credited when your task succeeds, and rank higher
    from then on. If `superseded_by` is set, read that note instead. `disputes` say why it may be wrong.
    If it is `stale`, `git log -p` on that file shows what changed. Update it, or mark it as current or wrong.
    For one section of a long note, give `slug#Heading`.
    """
    notebook, note = (call.nb, note) if version is None else call.holding(note)
    found = notebook.read(note, version=version, lines=lines)
    return _saved(call, notebook, found) | text_page("body", found.body, offset)


@tool("list", read_only=True)
def list_notes(
    call: Call,
    limit: Limit = 25,
    offset: Offset = 0,
    sort: Annotated[str | None, "A property to order by, lowest first; `-rating` is highest first."] = None,
    **filters: Unpack[Filters],
) -> Json:
    """List notes, the last changed first. To find notes on a subject, use search_notes."""
    page = Page(limit, offset)
    return _found(page, call.nb.list(limit=page.needed, sort=sort, **filters), filters)


@tool("write", with_personal=_WHICH_NOTEBOOK)
def write_note(
    call: Call,
    title: Annotated[str, "A specific title, in words someone would search for."],
    body: Annotated[str, "Markdown."],
    kind: Annotated[str, _KINDS] = "finding",
    tags: Tags = None,
    namespace: Annotated[str | None, "The project or area that it belongs to."] = None,
    about: About = None,
    personal: Personal = False,
    corrects: Annotated[
        str | None, "The slug of anyone's note that is wrong or stale, if this one is to take its place."
    ] = None,
) -> Json:
    """Save something that a later agent or person would otherwise have to work out again: a finding,
    a decision with its reason, a plan. One subject a note. Search first, and prefer updating a
    note of your own to repeating it. Never put a key or password in one. `similar` in the result
    lists the nearest notes: if one says the same, archive yours.
    """
    notebook = call.for_new_note(personal)
    note = notebook.write(
        title, body, kind=kind, tags=tags, namespace=namespace, about=about, corrects=corrects or None
    )
    saved = _saved(call, notebook, note)
    nearest = []
    with suppress(LoomError):  # The note is saved, so a failure here must not fail the call.
        nearest = call.nb.similar(saved["slug"], limit=3).results
    shown = [
        {key: value for key, value in _compact(one).items() if key in _SIMILAR_NOTE_KEYS} for one in nearest
    ]
    return saved | {"similar": shown}


@tool("similar", read_only=True)
def similar_notes(
    call: Call,
    note: Annotated[str | None, "The slug or whole title of the note to compare the others with."] = None,
    text: Annotated[str | None, "Or the text of a note that you mean to write, its title first."] = None,
    limit: Limit = 5,
    offset: Offset = 0,
    **filters: Unpack[Filters],
) -> Json:
    """Find the notes nearest to a note or a long text, to see whether something is known already. They
    are candidates, so read them to judge. With neither argument, it lists the groups of near copies.
    """
    page = Page(limit, offset)
    if note is not None:
        return _found(page, call.nb.similar(note, text=text, limit=page.needed, **filters), filters)
    if text is not None:
        return _found(page, call.nb.similar(text=text, limit=page.needed, **filters), filters)
    groups = call.nb.similar(limit=page.needed, **filters)
    return page.of(
        groups.results, groups.skipped, lambda group: {"notes": [one.slug for one in group.notes[:50]]}
    )


@tool("update", destructive=True, with_personal=_ALSO_PERSONAL)
def update_note(
    call: Call,
    note: Note,
    body: Annotated[str | None, "The whole new text; with `append`, the text to add.", Verbatim] = None,
    append: Annotated[bool, "Add `body` to the end, and keep what is there."] = False,
    title: Annotated[str | None, "A new title."] = None,
    kind: Annotated[str | None, _KINDS] = None,
    tags: Annotated[list[str] | None, "The new tags, in place of all present ones."] = None,
    if_match: Annotated[
        str | None, "The `etag` that you last read. The call fails if the note has changed since."
    ] = None,
    set: Annotated[list[str] | dict[str, str] | None, "Properties to set, each as KEY=VALUE."] = None,
    unset: Annotated[list[str] | None, "The names of properties to remove."] = None,
    about: About = None,
) -> Json:
    """Change a note that you wrote. The old text is kept as a revision. To correct another author's
    note, call write_note with `corrects`.
    """
    if body is not None and not body.strip():
        raise InvalidInputError(
            "`body` is blank. Leave it out to keep the text" + hint(", or use {}", Command("archive")) + "."
        )
    notebook, note = call.holding(note)
    return _saved(
        call,
        notebook,
        notebook.update(
            note,
            body,
            append=append,
            title=title,
            kind=kind,
            tags=tags,
            if_match=if_match,
            set=set,
            unset=unset,
            about=about or None,  # Models send [] for what they mean to leave alone.
        ),
    )


@tool("mark")
def mark_note(
    call: Call,
    note: Note,
    verdict: Annotated[str, "helpful, wrong, or current if you checked it and it still holds."],
    why: Annotated[str | None, "The reason, which later readers see. For wrong, say what is right."] = None,
    query: Annotated[
        str | None, "The question that it helped with. Default: the search that showed it."
    ] = None,
) -> Json:
    """Say whether anyone's note was helpful or is wrong, once you know. A helpful note ranks higher for
    such searches, and a wrong one is shown with your reason. The note itself does not change.
    """
    return _compact(call.nb.mark(note, verdict, why=why, query=query))


@tool("archive", destructive=True, with_personal=_ALSO_PERSONAL)
def archive_note(call: Call, note: Note) -> Json:
    """Take an outdated note of yours out of listings and search. It stays readable."""
    notebook, note = call.holding(note)
    return _saved(call, notebook, notebook.archive(note))


@tool("versions", read_only=True)
def list_versions(call: Call, note: Note, limit: Limit = 25, offset: Offset = 0) -> Json:
    """List a note's earlier revisions, oldest first. Read one with read_note and its `version`."""
    notebook, note = call.holding(note)
    listing = notebook.versions(note)
    return Page(limit, offset).of(listing.results, listing.skipped)


@tool("ask", with_personal=_WHICH_NOTEBOOK)
def ask_question(
    call: Call,
    title: Annotated[str, "The question, in one sentence."],
    body: Annotated[str, "What you know and have tried."] = "",
    tags: Tags = None,
    personal: Personal = False,
) -> Json:
    """Leave a question that you cannot answer for another agent or a person. It does not wait for a reply."""
    notebook = call.for_new_note(personal)
    return _saved(call, notebook, notebook.ask(title, body, tags=tags))


@tool("answer")
def answer_question(
    call: Call,
    question: Annotated[str, "The question's slug."],
    body: Annotated[str, "The answer, in Markdown."],
) -> Json:
    """Answer anyone's question. The answer becomes a note of yours, and the question is marked as
    answered.
    """
    notebook, question = call.holding(question)
    return _saved(call, notebook, notebook.answer(question, body))


@tool("questions", read_only=True, without_filters=["kind"])
def list_open_questions(
    call: Call, limit: Limit = 25, offset: Offset = 0, **filters: Unpack[Filters]
) -> Json:
    """List the questions that have no answer yet."""
    return _found(Page(limit, offset), call.nb.questions(**filters), filters)


NOTE_TOOLS = (
    search_notes,
    read_note,
    list_notes,
    write_note,
    update_note,
    mark_note,
    archive_note,
    list_versions,
    similar_notes,
)
QUESTION_TOOLS = (ask_question, answer_question, list_open_questions)
