#!/bin/sh
# A tour of loom in a scratch project: an agent gets past a failure and is asked for a note, a person reviews
# it, and a teammate's agent is shown it at the same error. `as-agent` plays the agent, so you need none.
set -eu
for name in $(env | sed -nE 's/^((LOOM|GIT|CLAUDE)_[A-Z0-9_]*)=.*/\1/p'); do unset "$name"; done
PATH=$(cd "$(dirname "$0")" && pwd):$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Nothing of yours is read: not your settings, and not your personal notebook.
export HOME="$scratch" XDG_CONFIG_HOME="$scratch/config" LOOM_PERSONAL="$scratch/personal"
export LOOM_AUTHOR=alice LOOM_PAGER=cat LOOM_HOOK_SECONDS=60
unset CODEX_HOME
git config --global user.name alice
git config --global user.email alice@example.org

step() { printf '\n## %s\n' "$1"; }
show() {
    printf '\n$'
    for word; do
        case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    printf '\n'
    "$@"
}

step "Alice connects her agent"
git init --quiet --bare --initial-branch=main team.git
git init --quiet --initial-branch=main shop
cd shop
git remote add origin ../team.git
echo 'local.env' >.gitignore
echo 'LEDGER_HOST=localhost' >example.env
echo 'grep -qs LEDGER_PORT local.env || { echo "Error: the ledger sandbox refused the connection"; exit 1; }' >test.sh
show loom init
show loom connect claude --check "sh test.sh"

step "The agent meets a failure, gets past it, and is asked for a note"
show as-agent prompt "Get the tests to run"
show as-agent run "sh test.sh"
show as-agent append example.env LEDGER_PORT=5433
show as-agent run "cp example.env local.env"
show as-agent run "sh test.sh"
show as-agent run "loom write 'The ledger needs local.env' --slug ledger --about example.env --body 'On \
\"the ledger sandbox refused the connection\", copy example.env to local.env. It listens on port 5433.'"
show as-agent reply "The tests pass."

step "Alice reviews what it wrote, and shares it"
show loom status
show loom review ledger --accept
git add . && git commit --quiet --message "Start the shop" && git push --quiet origin main

step "In another clone, Bob's agent meets the same error, and is shown the note"
git clone --quiet ../team.git ../bobs-shop
cd ../bobs-shop
export LOOM_AUTHOR=bob
show as-agent prompt "Add a refund button"
show as-agent run "sh test.sh"
show as-agent run "cp example.env local.env && sh test.sh"
show as-agent reply "I set up local.env, as [ledger] says."
show loom list

step "Later an edit makes the note stale, and whoever made it is told"
show as-agent prompt "Move to the new port"
show as-agent append example.env LEDGER_PORT=6543
show loom diff ledger --code
