#!/usr/bin/env bash
# usage: guard.sh BASE HEAD
# Fails if merging HEAD into BASE would change the verification records, or the workflows that guard them.
# It only compares Git objects: nothing of HEAD is checked out or run.
set -euo pipefail
base=$1
head=$2

# The merge's own result is compared, since a branch's history can be arranged to hide a change from its diff.
if ! merged=$(git merge-tree --write-tree "$base" "$head"); then
  echo "The pull request does not merge cleanly, so what it changes cannot be known." >&2
  exit 1
fi

if ! git diff --exit-code --no-renames --name-only "$base" "$merged" -- ':(icase)leaderboard/verified' ':(icase).github'; then
  echo "Only maintainers change these files. Take them out of the pull request." >&2
  exit 1
fi
