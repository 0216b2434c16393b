//! Finds the helmfile and the helm to run.
//!
//! A version manager puts a script in each program's place, which cannot start when it is confined. Such a
//! script is run once, with no file of the repo, and the program that it starts is asked where it is.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::model::Place;
use crate::source::repo::programs::{OnFailure, OrGap, Programs, not_installed};
use crate::system::scratch;
use crate::yaml::json::{first_document, text};

/// The first file that a process has mapped is its own program.
const PRINTS_OWN_PATH: &str = r#"releases: []
commonLabels: {program: {{ regexFind "/.*" (readFile "/proc/self/maps") | quote }} }
"#;

#[derive(Clone)]
pub struct Executables {
    pub helmfile: PathBuf,
    /// Only an absolute path overrides a helmfile's own `helmBinary`.
    pub helm: PathBuf,
}

impl Executables {
    pub fn on_path(place: &Place) -> OrGap<Self> {
        let find = |name| which::which(name).map_err(|_| Box::new(not_installed(name, place)));
        Ok(Self {
            helmfile: find("helmfile")?,
            helm: find("helm")?,
        })
    }

    /// `None` if they do not say, as on a system without `/proc`.
    pub fn behind_wrappers(&self, programs: &Programs, place: &Place) -> Option<Self> {
        let output = |command| {
            programs
                .run("helmfile", [command], &OnFailure::new(String::new(), place))
                .ok()
        };
        let file = scratch::directory().ok()?.join("helmfile.yaml.gotmpl");
        fs::write(&file, PRINTS_OWN_PATH).ok()?;

        let (mut helmfile, mut helm) = (Command::new(&self.helmfile), Command::new(&self.helm));
        helmfile
            .args([
                "build",
                "--quiet",
                "--allow-no-matching-release",
                "--environment=default",
                "--file",
            ])
            .arg(file);
        helmfile.env_remove("HELMFILE_DISABLE_INSECURE_FEATURES");
        helm.args(["env", "HELM_BIN"]).env_remove("HELM_BIN");
        Some(Self {
            helmfile: text(&first_document(&output(helmfile)?)["commonLabels"]["program"])?.into(),
            helm: which::which(output(helm)?.trim()).ok()?,
        })
    }
}
