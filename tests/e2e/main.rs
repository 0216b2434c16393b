//! pdbops against the real programs: Kubernetes, Gitea, Argo CD, Flux, Helm and Kustomize.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod apis;
mod argo;
mod cache;
mod certainty;
mod charts;
mod cluster;
mod cronjob;
mod fetch;
mod fetch_git;
mod fix;
mod fix_at_random;
mod fleet;
mod flux;
mod forecast;
mod gitea;
mod guides;
mod helmfile;
mod html;
mod integrations;
mod layouts;
mod monitoring;
mod operators;
mod proof;
mod remedies;
mod remedies_in_charts;
mod repos;
mod safety;
mod secrets;
mod sight;
mod trace;
mod trace_rendered;
mod unattended;
mod unknown_values;
mod validation;
