# Packs one archive per target, then publishes them as one release. Copy it to .github/workflows/.
# Replace OWNER with the account that you take sdkpack from.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  pack:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-linux-gnu }
          - { runner: macos-26, target: aarch64-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      SDK_TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/sdkpack@v0.3.0
      - run: sdkpack pack --set "package.version=${GITHUB_REF_NAME#v}" --set "package.target=$SDK_TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/

  release:
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
      artifact-metadata: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      BASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: OWNER/sdkpack@v0.3.0
      - uses: actions/download-artifact@v8
        with:
          path: dist/
          merge-multiple: true
      - run: sdkpack release dist --base-url "$BASE_URL" --expect x86_64-linux-gnu --expect aarch64-linux-gnu --expect aarch64-darwin
      # A private repository has attestations only with GitHub Enterprise Cloud. There, drop the condition.
      - if: ${{ !github.event.repository.private }}
        uses: actions/attest@v4
        with:
          subject-path: dist/*
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
      - run: sdkpack release dist --confirm "$BASE_URL"
        env:
          # A private release needs it.
          SDKPACK_TOKEN: ${{ github.token }}
