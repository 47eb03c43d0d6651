# A tag such as v1.2.0 makes a draft release, with a binary for each system and their checksums.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  tests:
    uses: ./.github/workflows/ci.yml

  binaries:
    strategy:
      matrix:
        include:
          # A static binary with glibc could not resolve host names, which `embed` needs.
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v6
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq && sudo apt-get install -qq -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: rustup target add "$TARGET"
      - run: cargo build --locked --release --features semantic --target "$TARGET"
      - name: Check that it runs, and has the tag's version
        run: test "$("target/$TARGET/release/klaus-hook" version)" = "klaus-hook ${GITHUB_REF_NAME#v}"
      - name: Pack it
        run: |
          mkdir dist && cd "target/$TARGET/release"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "../../../dist/klaus-hook-$TARGET.zip" klaus-hook.exe
          else
            tar -czf "../../../dist/klaus-hook-$TARGET.tar.gz" klaus-hook
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/*

  release:
    needs: [tests, binaries]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum klaus-hook-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes klaus-hook-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
