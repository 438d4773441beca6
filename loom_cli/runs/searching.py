"""A search that the open run remembers."""

from __future__ import annotations

from loom_cli.partition import Partition
from loom_cli.runs import current
from loom_cli.search.hits import SearchResults, search
from loom_cli.search.request import SearchRequest


def logged_search(partition: Partition, request: SearchRequest) -> SearchResults:
    searched = search(partition.corpus(), request)
    current.log_search(partition, request.query.text, searched.matches)
    if searched.is_miss:
        current.log_miss(partition, request.query.text)
    return searched.results
