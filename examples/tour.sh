#!/bin/sh
# A tour of loom in a scratch project: a note comes back unasked, helps, goes stale and is corrected.
# The script plays the coding agent's host, so you need not install one.
set -eu
for name in $(env | sed -nE 's/^((LOOM|GIT|CLAUDE)_[A-Z0-9_]*)=.*/\1/p'); do unset "$name"; done
export LOOM_AUTHOR=alice LOOM_PAGER=cat LOOM_HOOK_SECONDS=60 GIT_CONFIG_GLOBAL=/dev/null
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

step() { printf '\n## %s\n' "$1"; }
show() {
    printf '\n$'
    for word; do
        case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    printf '\n'
    "$@"
}
# Sends an event to the hook that `loom connect` set up, as Claude Code does.
event() {
    hook=$(sed -n 's/.*"command": "\(.*\)".*/\1/p' .claude/settings.json | head -n 1)
    printf '{"session_id": "%s", "cwd": "%s", "hook_event_name": "%s"%s}' "$day" "$PWD" "$1" "${2:+, $2}" |
        sh -c "$hook"
}
# Starts a conversation, and prints what the hook adds to its prompt.
prompt() {
    day=$1
    event SessionStart '"source": "startup"' >/dev/null
    printf '\n%s, to the agent: "%s"\nWith that, its model gets:\n\n' "$day" "$2"
    added=$(event UserPromptSubmit "\"prompt\": \"$2\"" | sed 's/.*"additionalContext": *"\(.*\)".*/\1/')
    printf '%b' "$added" | sed 's/^/    /'
}

step "Connect an agent, and write down what you found"
git init --quiet
echo 'POOL_SIZE=4' >pool.conf
echo 'grep -q POOL_SIZE=40 pool.conf' >test.sh
show loom init
show loom connect claude --check "sh test.sh"
show loom write "Payments time out" --slug pool --about pool.conf \
    --body "The connection pool runs dry at peak. Raise POOL_SIZE."
show loom write "Lunch" --body "The canteen closes at two."

step "The note comes back unasked"
prompt Monday "Why do payments time out?"

step "It helps"
printf '\nThe agent raises POOL_SIZE, sees `sh test.sh` pass, and names the note in its reply.\n'
echo 'POOL_SIZE=40' >pool.conf
sh test.sh
event PostToolUse '"tool_name": "Bash", "tool_input": {"command": "sh test.sh"}, "tool_response": {}'
event Stop '"last_assistant_message": "I raised the pool, as [pool] says."'
event SessionEnd
show loom runs

step "It goes stale, since the file that it is about has changed"
prompt Tuesday "Payments time out again"
event SessionEnd

step "It is corrected, and the old text is kept"
show loom update pool --body "POOL_SIZE is 40 now. If payments still time out, look for leaked connections."
show loom diff pool
prompt Wednesday "Payments time out again"
event SessionEnd

step "What never helped goes to the trash"
sleep 1
show loom prune --older-than 1s --yes
show loom list
