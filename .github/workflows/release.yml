name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95.0 --profile minimal --target "$TARGET" && rustup default 1.95.0
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: .ci/pack "$TARGET" "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: pdbops-*.tar.gz
  publish:
    needs: binaries
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Build the image, and push it if the repository's IMAGE variable says where
        env:
          IMAGE: ${{ vars.IMAGE }}
        run: |
          image="${IMAGE:-pdbops}:${GITHUB_REF_NAME#v}"
          docker build --tag "$image" .
          docker run --rm "$image" --version
          if [ -n "$IMAGE" ]; then
            docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
            docker push "$image"
          fi
      - name: Make the release
        run: |
          sha256sum pdbops-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes pdbops-*.tar.gz SHA256SUMS
