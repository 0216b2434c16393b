//! Reads environment variables.

/// The variable's value without the space around it; `None` if it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    (!value.is_empty()).then(|| value.to_owned())
}
