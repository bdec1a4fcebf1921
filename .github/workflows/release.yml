# A tag such as v0.1.0 publishes one archive per platform, once every platform's tests have passed.
name: release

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
          # The oldest runners, so that the binaries ask for the oldest glibc.
          - { runner: ubuntu-22.04, platform: x86_64-linux, features: "" }
          - { runner: ubuntu-22.04-arm, platform: aarch64-linux, features: "" }
          - { runner: macos-15, platform: aarch64-macos, features: metal }
          - { runner: macos-15-intel, platform: x86_64-macos, features: "" }
    runs-on: ${{ matrix.runner }}
    env:
      FEATURES: ${{ matrix.features }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo test --release --locked --features "$FEATURES"
      - run: cargo build --release --locked --features "$FEATURES"
      - run: .ci/archive "clear-head-$GITHUB_REF_NAME-$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/archives/*.tar.gz*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*.tar.gz*
        env:
          GH_TOKEN: ${{ github.token }}
