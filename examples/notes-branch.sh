#!/bin/sh
# Keeps the notebook on a branch of its own, so that all worktrees share it, whatever they have checked out.
# Run it once in each clone and each worktree. It is safe to repeat.
set -eu
branch=notes
repository=$(git rev-parse --path-format=absolute --git-common-dir)
notes=$(dirname "$repository")-$branch

cd "$(git rev-parse --show-toplevel)"
if [ -e notebook ] && [ ! -L notebook ]; then
    echo "notebook/ is here already. Export it, remove it, run this again, and import the export." >&2
    exit 1
fi

if [ ! -d "$notes" ]; then
    git fetch --quiet origin
    if [ -n "$(git branch --all --list "$branch" "origin/$branch")" ]; then
        git worktree add --quiet "$notes" "$branch"
    else
        git worktree add --quiet --detach "$notes"
        git -C "$notes" switch --quiet --orphan "$branch"
        loom init "$notes"
    fi
fi

# loom finds the notebook through this link, and git does not see it.
[ -e notebook ] || ln -s "$notes" notebook
mkdir -p "$repository/info"
grep -qsx /notebook "$repository/info/exclude" || echo /notebook >>"$repository/info/exclude"
loom sync --root "$notes"
