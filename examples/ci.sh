#!/bin/sh
# A CI job: run a task, record which notes it read and whether it succeeded, then check the notebook.
#   ci.sh ./agent.sh "fix the flaky test"
# The job fails if the task fails, or if doctor finds errors. Follow it with `loom sync` to share
# that record, even if the task failed.
set -u
export LOOM_AUTHOR="${LOOM_AUTHOR:-ci}"

loom run -- "$@"
status=$?
loom doctor --all-users || [ "$status" -ne 0 ] || status=1
exit "$status"
