//! Why a config cannot be used.

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    /// It is shown as `path:line:column: cause`.
    #[error("{path}:{mistake}")]
    Invalid { path: String, mistake: Mistake },
    /// A file of `templates/kinds` is wrong. That is a bug in pdbops, not in the user's config.
    #[error("a built-in kind: {0}")]
    BuiltInKind(String),
}

/// Something wrong in the config's text, and where it is.
#[derive(Debug, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct Mistake {
    pub message: String,
    pub line: u32,
    pub column: u32,
}
