# For a tag such as v0.1.0: builds every platform's files, tries each on its own system, and drafts a release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --target aarch64-unknown-linux-gnu,x86_64-pc-windows-gnu
          rustup default "$version"
      - name: Check the tag
        run: test "$GITHUB_REF_NAME" = "v$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)"
      - run: scripts/release.py all
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist

  try:
    needs: build
    strategy:
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, windows-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install --no-index --find-links dist cusweep
      - run: cusweep advise --gpu rtx2070 --framework torch
      - if: runner.os == 'Linux'
        run: cusweep sweep

  draft:
    needs: try
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
