# Add this to .gitlab-ci.yml, or name it under `include`. Its jobs run after all of yours.
# Set the CI/CD variable LOOM_SOURCE to what pip should install, such as git+URL of loom's repository.
# If the notebook is on a branch of its own, set LOOM_BRANCH to that branch.
# Under Settings > CI/CD > Job token permissions, allow Git push requests to the repository.
.loom:
  stage: .post
  image: python:3.12
  dependencies: []
  inherit:
    default: [tags]
  # These jobs report on the pipeline, and do not decide it.
  allow_failure: true
  variables:
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone
    LOOM_AUTHOR: ci
  rules:
    - if: $LOOM_SOURCE && $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $LOOM_SOURCE && $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH
  before_script:
    - pip install --quiet "$LOOM_SOURCE"
    - |
      git fetch --quiet origin '+refs/heads/*:refs/remotes/origin/*'
      if [ "$CI_COMMIT_BRANCH" != "$CI_DEFAULT_BRANCH" ]; then
        base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
        base=${base:-$(git merge-base "origin/$CI_DEFAULT_BRANCH" HEAD)}
      elif git cat-file -e "$CI_COMMIT_BEFORE_SHA^{commit}" 2>/dev/null; then
        base=$CI_COMMIT_BEFORE_SHA
      else
        base=
      fi

.loom-verdict:
  extends: .loom
  script:
    # The verdict goes to this branch, never to the merge request.
    - |
      branch=${LOOM_BRANCH:-$CI_DEFAULT_BRANCH}
      git switch --quiet --force-create "$branch" "origin/$branch"
      git config push.pushOption ci.skip
      loom attribute "--$RESULT" --commit "${base:+$base..}$CI_COMMIT_SHA"
      loom sync

loom-success:
  extends: .loom-verdict
  when: on_success
  variables:
    RESULT: success

loom-failure:
  extends: .loom-verdict
  when: on_failure
  variables:
    RESULT: failure

loom-stale-notes:
  extends: .loom
  when: always
  artifacts:
    expose_as: Stale notes
    paths: [stale-notes.txt]
  script:
    - |
      lists=$(mktemp -d)
      if [ -n "$LOOM_BRANCH" ]; then
        export LOOM_ROOT="$lists/notes"
        git worktree add --quiet --detach "$LOOM_ROOT" "origin/$LOOM_BRANCH"
      fi
      loom list --stale >"$lists/after"
      git switch --quiet --detach "${base:-HEAD}"
      # Status 3 means that this change adds the notebook.
      loom list --stale >"$lists/before" || [ $? -eq 3 ]
      awk -F '\t' 'FILENAME == ARGV[1] { old[$1]; next }
        !($1 in old) { if (!count++) print "This change makes these notes stale:"; print }
        END { if (!count) print "This change makes no note stale." }' \
        "$lists/before" "$lists/after" | tee stale-notes.txt
