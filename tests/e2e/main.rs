//! pdbops against the real programs: Kubernetes, Gitea, Argo CD, Flux, Helm and Kustomize.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod cluster;
mod gitea;
mod integrations;
mod repos;
