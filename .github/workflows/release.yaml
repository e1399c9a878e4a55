# On a version tag, publishes the image, the chart and the command line. CONTRIBUTING.md has the settings that it needs.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  REGISTRY: ${{ vars.REGISTRY }}
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: scripts/release-version "$GITHUB_REF_NAME"
      - run: ': "${REGISTRY:?set the repository variable REGISTRY}"'

  # Linux is built by the Dockerfile, in the last job.
  build:
    needs: check
    strategy:
      matrix:
        include:
          - {runner: macos-latest, os: darwin, arch: amd64}
          - {runner: macos-latest, os: darwin, arch: arm64}
          - {runner: windows-latest, os: windows, arch: amd64}
    runs-on: ${{ matrix.runner }}
    steps:
      # Git on Windows would change the line endings of the scripts, and of the files that the binary embeds.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update && rustup default 1.95
      - run: scripts/build-binary ${{ matrix.os }} ${{ matrix.arch }} binaries
      # The macOS runners are Arm machines.
      - if: matrix.os == 'windows' || matrix.arch == 'arm64'
        run: binaries/${{ matrix.os }}_${{ matrix.arch }}/placement-guard demo
      - uses: actions/upload-artifact@v4
        with:
          name: binaries-${{ matrix.os }}-${{ matrix.arch }}
          path: binaries

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: binaries-*
          merge-multiple: true
          path: binaries
      - run: docker buildx create --use
      - run: scripts/publish-release "$GITHUB_REF_NAME" binaries
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
          GH_TOKEN: ${{ github.token }}
