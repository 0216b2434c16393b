//! The integrations that `pdbops init` has files for.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Integration {
    /// A CronJob that reads its cluster and pushes to a branch
    Cronjob,
    /// The read-only role that `forecast --cluster` needs
    Forecast,
    /// A PrometheusRule over the metrics of a run
    Alerts,
    /// An Argo CD Application for the budgets branch, and with `--image` the plugin
    Argocd,
    /// A Flux GitRepository and Kustomization for the budgets branch
    Flux,
    /// A GitHub Actions workflow that reports on pull requests
    Github,
    /// A GitLab CI job that reports on merge requests
    Gitlab,
    /// A Helm 4 post-renderer plugin
    Helm,
    /// A Kustomize transformer
    Kustomize,
    /// The JSON Schema of pdbops.yaml, for editors
    Schema,
}

/// A file's name, and its template from `templates/init`.
macro_rules! template {
    ($name:literal, $template:literal) => {
        (
            $name,
            include_str!(concat!("../../../templates/init/", $template)),
        )
    };
}

impl Integration {
    /// Each file's name and template. Argo CD's plugin cannot run without an image, and a sync needs neither.
    pub(super) fn files(self, has_image: bool) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Cronjob => &[template!("pdbops-cronjob.yaml", "cronjob.yaml")],
            Self::Forecast => &[template!("pdbops-forecast-role.yaml", "forecast.yaml")],
            Self::Alerts => &[template!("pdbops-alerts.yaml", "alerts.yaml")],
            Self::Argocd if !has_image => {
                &[template!("application.yaml", "argocd-application.yaml")]
            }
            Self::Argocd => &[
                template!("plugin.yaml", "argocd-plugin.yaml"),
                template!("repo-server-patch.yaml", "argocd-sidecar.yaml"),
                template!("application.yaml", "argocd-application.yaml"),
            ],
            Self::Flux => &[template!("pdbops-sync.yaml", "flux.yaml")],
            Self::Github => &[template!("pdbops.yml", "github.yaml")],
            Self::Gitlab => &[template!("pdbops.gitlab-ci.yml", "gitlab.yaml")],
            Self::Helm => &[template!("plugin.yaml", "helm-plugin.yaml")],
            Self::Kustomize => &[template!("pdbops-transformer.yaml", "kustomize.yaml")],
            Self::Schema => &[("pdbops.schema.json", "{{ schema }}")],
        }
    }

    pub(super) fn needs_image(self) -> bool {
        matches!(self, Self::Cronjob | Self::Github | Self::Gitlab)
    }

    /// Whether it runs in a cluster, and needs the address of the repository with the budgets.
    pub(super) fn needs_repository(self) -> bool {
        matches!(self, Self::Cronjob | Self::Argocd | Self::Flux)
    }
}
