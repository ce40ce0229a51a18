name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      # .ci/run installs the cross tools itself only as root.
      - name: Install the tools for the NEON tests, and find conda
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
          echo "$CONDA/condabin" >> "$GITHUB_PATH"

      # Bazel's disk cache. Its keys name the compiler and the processor, so any earlier one is safe.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/opwright/tools/actions
          key: bazel-${{ github.sha }}
          restore-keys: bazel-

      - run: .ci/run
