#!/bin/sh
# Pipelines that feed loom's JSON to jq. Each one works by itself.
set -eu

echo "# Tags, the most used first"
loom list --json | jq -r '[.results[].tags[]] | group_by(.) | sort_by(-length)[] | "\(length) \(.[0])"'

echo "# Notes that were read in more failed runs than successful ones"
loom list --json | jq -r '.results[] | select(.success_count * 2 < .cited_count) | .slug'

echo "# The best hit for a query, as path:line for an editor"
loom search --json --limit 1 -- "${1:-timeout}" | jq -r '.results[] | "\(.path):\(.line)"'

echo "# Tag your own open questions"
loom questions --by "${LOOM_AUTHOR:-$(id -un)}" --json | jq -r '.results[].slug' |
    while IFS= read -r slug; do loom update --tag needs-answer -- "$slug"; done
