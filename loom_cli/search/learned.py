"""The boost: what earlier runs and marks have taught about which notes help, and with what."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from heapq import nlargest
from typing import TYPE_CHECKING

from loom_cli import times
from loom_cli.errors import EmbedderError, LoomError
from loom_cli.index.catalogue import successions
from loom_cli.learning.credit import RECORD_KEPT, faded
from loom_cli.learning.tally_view import Learned, LessonName
from loom_cli.learning.versions import is_same, still_said
from loom_cli.notes.counts import note_keys
from loom_cli.notes.moves import Moves
from loom_cli.search.candidate import Candidate, NearMiss, Recalled, Taught
from loom_cli.search.corpus import Corpus
from loom_cli.search.keyword import K1, saturate
from loom_cli.search.request import SearchRequest

if TYPE_CHECKING:
    from loom_cli.embedding.similarity import Similarities

# The most that a track record adds and takes away. Succeeding is usual, and says that a note is
# popular more than that it is apt; failing says more.
MOST_GAIN, MOST_LOSS = 0.04, 0.15
DISPUTED = 0.6
# A note's learned queries count in full from this recent success rate up, and not at all from this one down.
TRUSTED_RATE, DISTRUSTED_RATE = 0.5, 0.35
# With this much credit, each learned word counts half: a note that is opened for everything says little.
CREDIT_DILUTES = 8.0
# With this much credit, the meaning of the learned queries counts as much as the note's own.
CREDIT_TAKES_OVER = 3.0
# Less than this of a word is no reason to show a note that lacks it.
LEAST_WEIGHT = 0.02

_MOST_TERMS = 100


def recall(corpus: Corpus, request: SearchRequest, similar: Similarities | None) -> Recalled:
    wanted = min(request.limit, 2**31) * 2 + 10
    terms = corpus.tally.taught(request.query.terms[:_MOST_TERMS])
    likeness: dict[str, float] = defaultdict(float)
    for lessons in terms.values():
        for (key, _), weight in lessons.items():
            likeness[key] += saturate(weight, K1) / len(lessons) ** 0.25
    cosines: Mapping[LessonName, float] = {}
    if similar and corpus.semantic:
        with suppress(EmbedderError):  # It has just embedded the query, and the next search tries again.
            digests = corpus.tally.query_digests()
            cosines = corpus.semantic.lesson_vectors.compare(similar.query, digests, corpus.tally.queries)
    keys = nlargest(wanted, likeness, key=likeness.__getitem__)
    keys += [key for key, _ in nlargest(wanted, cosines, key=cosines.__getitem__)]
    predecessors = _predecessors(corpus) if keys else {}
    successors = [slug for slug, earlier in predecessors.items() if not set(earlier).isdisjoint(keys)]
    return Recalled(terms, cosines, keys, successors, predecessors)


def _predecessors(corpus: Corpus) -> dict[str, list[str]]:
    """Follows each chain of `supersede` and `mv` to its last note."""
    superseded = successions(corpus.index)
    if not superseded:
        return {}
    moves, found = Moves(corpus.store.backend), dict[str, list[str]]()
    for key, heir in superseded.values():
        passed = set()
        while heir not in passed:
            passed.add(heir)
            heir = heir if corpus.store.exists(heir) else moves.destination(heir) or heir
            heir = superseded[heir][1] if heir in superseded else heir
        found.setdefault(heir, []).append(key)
    return found


def _success_rate(good: float, bad: float, cited: int, successes: int) -> float:
    """Counts in a header, as loomflow keeps them, are older than every record."""
    weight: float = min(cited, 1 / (1 - RECORD_KEPT)) * RECORD_KEPT ** (good + bad)
    header_rate = min(successes / cited, 1) if cited else 0
    return (good + weight * header_rate + 1) / (good + bad + weight + 2)


def _boost(rate: float) -> float:
    return 1 + (MOST_GAIN if rate > 0.5 else MOST_LOSS) * (2 * rate - 1)


def boosted_into_reach(corpus: Corpus, near: Sequence[NearMiss], limit: int) -> list[str]:
    """The keys of the near misses whose track record could bring them within the limit."""
    lessons = corpus.tally.lessons(one.key for one in near)
    lifted: dict[str, float] = {}
    for key, score, cited, successes in near:
        own = lessons.get(key, ())
        rate = _success_rate(sum(one.good for one in own), sum(one.bad for one in own), cited, successes)
        if rate > 0.5:
            lifted[key] = score * _boost(rate)
    return nlargest(limit * 2, lifted, key=lifted.__getitem__)


def taught_about(
    corpus: Corpus,
    candidates: Sequence[Candidate],
    recalled: Recalled,
    terms: Iterable[str],
    similar: Similarities | None,
) -> list[Taught]:
    """One for each candidate. Their notes gain their counts and disputes on the way."""
    now, taught_terms = times.now(), {term: recalled.terms[term] for term in terms if term in recalled.terms}
    keys = [note_keys(one.note.id, one.note.slug) for one in candidates]
    inherited = [recalled.predecessors.get(one.note.slug, []) for one in candidates]
    lessons = corpus.tally.lessons(key for some in keys + inherited for key in some)
    in_headers = [(one.note.cited_count, one.note.success_count) for one in candidates]
    corpus.add_counts([one.note for one in candidates])

    def lessons_of(keys: list[str]) -> dict[LessonName, Learned]:
        return {(key, lesson.version): lesson for key in keys for lesson in lessons.get(key, ())}

    def taught(one: Candidate, keys: list[str], inherited: list[str], header: tuple[int, int]) -> Taught:
        if one.note.disputes:
            return Taught(boost=DISPUTED)
        own = _still_about(one, lessons_of(keys))
        good = sum(lesson.good * faded(lesson.at, now) for lesson in own.values())
        bad = sum(lesson.bad * faded(lesson.at, now) for lesson in own.values())
        rate = _success_rate(good, bad, *header)
        trust = min((rate - DISTRUSTED_RATE) / (TRUSTED_RATE - DISTRUSTED_RATE), 1)
        own |= lessons_of(inherited)
        if trust <= 0 or not own:
            return Taught(boost=_boost(rate))
        cosine = similar.cosine(one.note.slug) if similar else None
        added = 0 if cosine is None else _added_cosine(own, recalled.cosines, cosine, trust, now)
        return Taught(_added_terms(own, taught_terms, trust, now), added, _boost(rate))

    return list(map(taught, candidates, keys, inherited, in_headers))


def _still_about(one: Candidate, lessons: dict[LessonName, Learned]) -> dict[LessonName, Learned]:
    """The lessons without those from before a rewrite, after which a note starts afresh."""
    gone = {version for _, version in lessons if not is_same(version, one.digest)}
    if gone:
        with suppress(LoomError):
            gone -= still_said(one.corpus.store.load(one.note.slug), gone)
    return {name: lesson for name, lesson in lessons.items() if lesson.version not in gone}


def _added_terms(
    lessons: Mapping[LessonName, Learned],
    terms: Mapping[str, Mapping[LessonName, float]],
    trust: float,
    now: datetime,
) -> dict[str, float]:
    left = {name: faded(lesson.at, now) for name, lesson in lessons.items()}
    credit = sum(lesson.credit * left[name] for name, lesson in lessons.items())
    added = {}
    for term, weights in terms.items():
        weight = sum(weights.get(name, 0) * fade for name, fade in left.items())
        if weight >= LEAST_WEIGHT:
            weight /= 1 + credit / CREDIT_DILUTES
            # BM25 saturates, so scaling the count would not scale the score. This count does, by `trust`.
            added[term] = trust * weight * K1 / (K1 + (1 - trust) * weight)
    return added


def _added_cosine(
    lessons: Mapping[LessonName, Learned],
    cosines: Mapping[LessonName, float],
    own_cosine: float,
    trust: float,
    now: datetime,
) -> float:
    """Moves the note's cosine towards that of its learned queries, the further the more credit it has."""
    credits = {name: one.credit * faded(one.at, now) for name, one in lessons.items() if name in cosines}
    total = sum(credits.values())
    if not total:
        return 0
    learned_cosine = sum(cosines[name] * credit for name, credit in credits.items()) / total
    return trust * total / (total + CREDIT_TAKES_OVER) * (learned_cosine - own_cosine)
