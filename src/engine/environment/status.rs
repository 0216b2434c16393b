//! The format of the status file, which holds each workload's conditions.

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// The status file as a run found it.
#[derive(Clone, Debug)]
pub struct StatusFile {
    pub path: String,
    /// `None` if the file does not exist yet.
    pub text: Option<String>,
    pub workloads: Vec<WorkloadStatus>,
    /// The entries in an open proposal's copy of the file.
    pub proposed: Vec<WorkloadStatus>,
    /// The `lastTransitionTime` for conditions that change in this run.
    pub now: String,
}

#[derive(Serialize, Deserialize)]
struct Document {
    version: u32,
    workloads: Vec<WorkloadStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkloadStatus {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: String,
}

#[derive(Debug, thiserror::Error)]
pub enum StatusError {
    #[error("{path} has status format {version}, and this pdbops reads {VERSION}")]
    OtherVersion { path: String, version: u32 },
    #[error("{path}:{line}:{column}: this is not a pdbops status file")]
    Malformed {
        path: String,
        line: usize,
        column: usize,
    },
}

/// The entries in a status file's text. An empty file has none.
pub fn parse(path: &str, text: &str) -> Result<Vec<WorkloadStatus>, StatusError> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }

    let path = path.to_owned();
    match serde_json::from_str(text) {
        Ok(Document {
            version: VERSION,
            workloads,
        }) => Ok(workloads),
        Ok(Document { version, .. }) => Err(StatusError::OtherVersion { path, version }),
        Err(error) => Err(StatusError::Malformed {
            path,
            line: error.line(),
            column: error.column(),
        }),
    }
}

pub fn to_text(workloads: Vec<WorkloadStatus>) -> String {
    let document = Document {
        version: VERSION,
        workloads,
    };
    // Serialising can fail only on maps with keys that are not text, and there are none.
    serde_json::to_string_pretty(&document).unwrap_or_default() + "\n"
}

impl WorkloadStatus {
    /// What identifies the entry, in the order of the file.
    pub fn key(&self) -> (Option<&str>, &str, &str) {
        (self.namespace.as_deref(), &self.name, &self.kind)
    }
}

impl Condition {
    /// Whether the two are equal but for their time.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.r#type == other.r#type
            && self.status == other.status
            && self.reason == other.reason
            && self.message == other.message
    }
}
