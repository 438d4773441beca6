#!/bin/sh
# Lists the notes that a change has made stale, and fails if there are any.
#   stale-notes.sh origin/main
# Notes that were stale before the change are left out. The clone needs the history back to that branch.
set -eu
if ! base=$(git merge-base "$1" HEAD 2>/dev/null); then
    echo "This clone has no history that $1 and HEAD share. Fetch that branch, with --unshallow in CI." >&2
    exit 2
fi
work=$(mktemp -d)
trap 'git worktree remove --force "$work/base"; rm -rf "$work"' EXIT
git worktree add --quiet --detach "$work/base" "$base"

# loom compares notes with the work tree that it is run in. If the notebook is on a branch of its own,
# the base commit has none, so the present notebook is compared with the base commit's code.
here=$PWD
before=$work/base/$(git rev-parse --show-prefix)
loom list --stale >"$work/now"
(cd "$before" && loom list --stale 2>/dev/null || loom list --stale --root "$here/notebook" 2>/dev/null) >"$work/before" || true

awk -F '\t' 'FILENAME == ARGV[1] { old[$1]; next } !($1 in old) { print; found = 1 } END { exit found }' \
    "$work/before" "$work/now"
