FROM rust:1.95-bookworm AS build
WORKDIR /build
COPY . .
RUN LIBZ_SYS_STATIC=1 cargo build --locked --release --features vendored

# The renderers, at the versions that the tests use.
FROM mambaorg/micromamba:2 AS renderers
RUN micromamba create --yes --prefix /tmp/tools --channel conda-forge kustomize=5.8.1 kubernetes-helm=4.2.0 helmfile=1.5.2

FROM debian:bookworm-slim
# git is for remote bases and repositories, and for credential helpers. It only recommends an SSH client.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --home-dir /tmp --no-create-home pdbops
COPY --from=renderers /tmp/tools/bin/kustomize /tmp/tools/bin/helm /tmp/tools/bin/helmfile /usr/local/bin/
COPY --from=build /build/target/release/pdbops /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["pdbops"]
