//! Small Flux and Argo CD objects and charts, and what pdbops sees in a repo of them.

use super::manifests::{object, workload};
use super::{Sandbox, list, text};

/// The address of the repo that [`checkout`] makes.
pub const ORIGIN: &str = "https://git.example/shop/deploy.git";

/// A git checkout with these files, whose remote is [`ORIGIN`].
pub fn checkout(files: &[(&str, &str)]) -> Sandbox {
    Sandbox::with(files).into_checkout()
}

/// A line for `pdbops.yaml` that says that [`ORIGIN`] is this directory, whatever its remotes are.
pub fn origin_is_here() -> String {
    format!("repos: [{{url: '{ORIGIN}', path: .}}]\n")
}

/// A Deployment with no namespace.
pub fn unplaced(name: &str, replicas: u32) -> String {
    workload("Deployment", name, replicas, &format!("app: {name}"), "")
}

/// An Application for the namespace `shop`. `source` has the fields beside `repoURL`.
pub fn application(name: &str, url: &str, source: &str) -> String {
    let spec = format!(
        "spec: {{source: {{repoURL: '{url}', {source}}}, destination: {{namespace: shop}}}}"
    );
    object("argoproj.io/v1alpha1", "Application", name, &spec)
}

pub fn application_set(spec: &str) -> String {
    object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "apps",
        &format!("spec: {{{spec}}}"),
    )
}

/// Its source is the one that Flux's bootstrap makes, unless `spec` names another.
pub fn flux_kustomization(name: &str, spec: &str) -> String {
    let spec = if spec.contains("sourceRef") {
        spec.to_owned()
    } else {
        format!("sourceRef: {{kind: GitRepository, name: flux-system}}, {spec}")
    };
    let name = format!("flux-system/{name}");
    object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        &name,
        &format!("spec: {{{spec}}}"),
    )
}

/// A HelmRelease in `shop` of the chart at `charts/app`.
pub fn helm_release(name: &str, chart: &str, spec: &str) -> String {
    let source = "sourceRef: {kind: GitRepository, name: flux-system}";
    let spec =
        format!("spec: {{chart: {{spec: {{chart: ./charts/app, {source}, {chart}}}}}, {spec}}}");
    object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        &format!("shop/{name}"),
        &spec,
    )
}

impl Sandbox {
    /// Makes the working directory a git checkout whose remote is [`ORIGIN`].
    pub fn into_checkout(self) -> Self {
        self.git("init -q -b main");
        self.git(&format!("remote add origin {ORIGIN}"));
        self
    }

    /// Writes a chart of one Deployment, which is named after the release and sized by `replicas`.
    pub fn chart(&self, path: &str, replicas: u32) {
        let name = path.rsplit('/').next().unwrap();
        let template = unplaced("NAME", 999).replace("NAME", "'{{ .Release.Name }}'");
        self.write(
            &format!("{path}/Chart.yaml"),
            format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"),
        );
        self.write(
            &format!("{path}/values.yaml"),
            format!("replicas: {replicas}\n"),
        );
        self.write(
            &format!("{path}/templates/app.yaml"),
            template.replace("999", "{{ .Values.replicas | default 2 }}"),
        );
    }

    /// The same, with these default values, and a budget whose number is this text.
    pub fn chart_with_budget(&self, path: &str, values: &str, limit: &str) {
        self.chart(path, 2);
        self.write(&format!("{path}/values.yaml"), values);
        let name = "'{{ .Release.Name }}'";
        let spec = format!("spec:\n  {limit}\n  selector:\n    matchLabels:\n      app: {name}");
        self.write(
            &format!("{path}/templates/budget.yaml"),
            object("policy/v1", "PodDisruptionBudget", name, &spec),
        );
    }

    /// Each environment as "name: namespace/workload=size ...", with "?" for a size that is unknown.
    #[track_caller]
    pub fn seen(&self, flags: &str) -> Vec<String> {
        let report = self
            .pdbops(&format!("check --format json --fail-on never {flags}"))
            .ok()
            .json();
        let mut environments = Vec::new();
        for environment in list(&report["environments"]) {
            let mut line = format!("{}:", text(&environment["name"]));
            for row in list(&environment["workloads"]) {
                let size = if row["size"]["state"] == "unknown" {
                    "?".to_owned()
                } else {
                    row["replicas"]["max"].to_string()
                };
                let namespace = row["namespace"]
                    .as_str()
                    .map_or(String::new(), |it| format!("{it}/"));
                line += &format!(" {namespace}{}={size}", text(&row["name"]));
            }
            environments.push(line);
        }
        environments
    }

    /// The certainty of the workload of this name: "certain", or as in "likely: REASON".
    #[track_caller]
    pub fn certainty_of(&self, name: &str, flags: &str) -> String {
        let run = self.pdbops(&format!("check --format json --fail-on never {flags}"));
        let workloads = run.all("workloads");
        let workload = workloads.iter().find(|workload| workload["name"] == name);
        let certainty = &workload.unwrap_or_else(|| panic!("no {name} in {run:?}"))["certainty"];
        match certainty["reason"].as_str() {
            Some(reason) => format!("{}: {reason}", text(&certainty["state"])),
            None => text(&certainty["state"]),
        }
    }

    /// The message of each `not-visible` finding.
    pub fn not_visible(&self, flags: &str) -> Vec<String> {
        let findings = self
            .pdbops(&format!("check --format json {flags}"))
            .all("findings");
        findings
            .iter()
            .filter(|it| it["rule"] == "not-visible")
            .map(|it| text(&it["message"]))
            .collect()
    }
}
