# Builds sdkpack itself for each platform, and publishes the archives that cargo-binstall and action.yml download.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-26-intel, target: x86_64-apple-darwin }
          - { runner: macos-26, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      RUST_TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
      - if: runner.os == 'Linux'
        run: pip install cargo-zigbuild
      - run: scripts/build-release "$RUST_TARGET"
      - name: Pack the example with what was built
        run: |
          scripts/install-release "file://$PWD/dist" "$RUNNER_TEMP/bin"
          test "$("$RUNNER_TEMP/bin/sdkpack" --version)" = "sdkpack ${GITHUB_REF_NAME#v}"
          "$RUNNER_TEMP/bin/sdkpack" pack fixtures/example --out "$RUNNER_TEMP/example"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist/
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
