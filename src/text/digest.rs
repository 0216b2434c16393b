//! Hashes: short and stable ones for names, and whole ones that tell inputs apart.

use std::hash::{Hash, Hasher};

use sha2::{Digest as _, Sha256};

/// The first `digits` hexadecimal digits of the text's SHA-256, for names that must be short and
/// stable.
pub fn digest(text: &str, digits: usize) -> String {
    hex(&Sha256::digest(text)[..digits / 2])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of some values, fed through their `Hash`. A type decides there which of its fields count.
#[derive(Clone, Default)]
pub struct Digester(Sha256);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(value: &impl Hash) -> Self {
        let mut digester = Digester::default();
        value.hash(&mut digester);
        digester.digest()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self)
    }

    pub fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    pub fn to_hex(self) -> String {
        hex(&self.0)
    }
}

impl Digester {
    pub fn digest(&self) -> Digest {
        Digest(self.0.clone().finalize().into())
    }
}

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        let Digest([a, b, c, d, e, f, g, h, ..]) = self.digest();
        u64::from_le_bytes([a, b, c, d, e, f, g, h])
    }
}
