# Save this as .github/workflows/loom.yml, or add its last two jobs to the workflow that runs your tests.
# Set the repository variable LOOM_SOURCE to what pip should install, such as git+URL of loom's repository.
# If the notebook is on a branch of its own, set LOOM_BRANCH to that branch.
name: Test

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read

env:
  LOOM_AUTHOR: ci
  LOOM_SOURCE: ${{ vars.LOOM_SOURCE }}
  LOOM_BRANCH: ${{ vars.LOOM_BRANCH }}

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: make test

  stale-notes:
    if: vars.LOOM_SOURCE && github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install loom
        run: pipx install "$LOOM_SOURCE"
      - name: List the notes that this change makes stale
        run: |
          if [ -n "$LOOM_BRANCH" ]; then
            export LOOM_ROOT="$RUNNER_TEMP/notes"
            git worktree add --quiet --detach "$LOOM_ROOT" "origin/$LOOM_BRANCH"
          fi
          loom list --stale >"$RUNNER_TEMP/after"
          git switch --quiet --detach HEAD^1
          # Status 3 means that this change adds the notebook.
          loom list --stale >"$RUNNER_TEMP/before" || [ $? -eq 3 ]
          # The lines are indented, so that Markdown shows a title as it is.
          awk -F '\t' 'FILENAME == ARGV[1] { old[$1]; next }
            !($1 in old) { if (!count++) print "This change makes these notes stale:\n"; print "    " $0 }
            END { if (!count) print "This change makes no note stale." }' \
            "$RUNNER_TEMP/before" "$RUNNER_TEMP/after" >>"$GITHUB_STEP_SUMMARY"

  verdict:
    needs: test
    # A pull request from a fork gets a token that cannot push.
    if: >-
      !cancelled() && vars.LOOM_SOURCE
      && (needs.test.result == 'success' || needs.test.result == 'failure')
      && (github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      # The verdict goes to this branch, never to the pull request, and none of the change's code runs here.
      - uses: actions/checkout@v4
        with:
          ref: ${{ vars.LOOM_BRANCH || github.event.repository.default_branch }}
          fetch-depth: 0
      - name: Install loom
        run: pipx install "$LOOM_SOURCE"
      - name: Give the result to the runs behind this change
        env:
          RESULT: ${{ needs.test.result }}
          BEFORE: ${{ github.event.before }}
        run: |
          git fetch --quiet origin "$GITHUB_SHA"
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            # What was tested is a merge. Runs know the pull request's own commits, even after a squash.
            commits="$GITHUB_SHA^1..$GITHUB_SHA^2"
          elif git cat-file -e "$BEFORE^{commit}" 2>/dev/null; then
            commits="$BEFORE..$GITHUB_SHA"
          else
            commits=$GITHUB_SHA
          fi
          loom attribute "--$RESULT" --commit "$commits"
          loom sync
