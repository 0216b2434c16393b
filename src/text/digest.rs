//! Short, stable hashes of text.

use sha2::{Digest, Sha256};

/// The first `digits` hexadecimal digits of the text's SHA-256, for names that must be short and
/// stable.
pub fn digest(text: &str, digits: usize) -> String {
    hex(&Sha256::digest(text)[..digits / 2])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
