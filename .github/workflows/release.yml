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
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-14]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - name: Build with OpenSSL, libgit2 and zlib inside
        env:
          LIBZ_SYS_STATIC: "1"
        run: cargo build --locked --release --features vendored
      - name: Try and pack
        run: |
          target/release/pdbops plan fixtures/demo
          mkdir dist
          cp target/release/pdbops LICENSE README.md dist
          dist/pdbops man > dist/pdbops.1
          for shell in bash zsh fish; do dist/pdbops completions "$shell" > "dist/pdbops.$shell"; done
          tar -C dist -czf "pdbops-$GITHUB_REF_NAME-$(rustc -vV | sed -n 's/^host: //p').tar.gz" .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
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
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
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
