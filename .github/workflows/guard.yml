# Only maintainers record verifications. `pull_request_target` takes this file and its script from the
# repository's own branch, so a pull request cannot edit the check that it must pass.
# Never check out or run the pull request's code here: that is for leaderboard.yml, which has no privileges.
name: guard

on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited]

permissions:
  contents: read

jobs:
  guard:
    if: github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.ref }}
          fetch-depth: 0
      - name: Refuse changes to leaderboard/verified and .github from a fork
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          git fetch --no-tags origin "refs/pull/$NUMBER/head"
          bash .github/scripts/guard.sh HEAD "$HEAD_SHA"
