# Runs the tests, checks every submission, and publishes the site from main.
# Jobs that run a pull request's code have a read-only token, which is not left on disk.
name: leaderboard

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  TORCH_CPU_INDEX: https://download.pytorch.org/whl/cpu # the default build on Linux brings 6 GB of CUDA

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install torch torchvision --index-url "$TORCH_CPU_INDEX"
      - run: pip install -e ".[dev]"
      - run: pytest -n 2

  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install torch --index-url "$TORCH_CPU_INDEX"
      - run: pip install -e ".[site]"
      - run: osnrbench leaderboard check
      - run: osnrbench leaderboard build --out site --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - if: github.event_name == 'push'
        uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    if: github.event_name == 'push'
    needs: [test, check]
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
