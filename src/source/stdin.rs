//! Standard input as a source.

use std::io::Read;

use anyhow::{Context, Result};

use super::{Found, gitops, refuse_partials, tree};
use crate::decode::Decoder;
use crate::model::{Object, Origin};
use crate::system::failure::failure;
use crate::yaml;

/// Kept, since `push` reads its source again after a lost race.
pub fn bytes() -> Result<&'static [u8]> {
    static READ: std::sync::OnceLock<Vec<u8>> = std::sync::OnceLock::new();
    if let Some(bytes) = READ.get() {
        return Ok(bytes);
    }
    let mut bytes = Vec::new();
    std::io::stdin().lock().take(tree::MAX_FILE + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    if bytes.len() as u64 > tree::MAX_FILE {
        return Err(failure(
            format!("standard input is larger than {} MiB", tree::MAX_FILE >> 20),
            "pass the manifests as several files",
        ));
    }
    Ok(READ.get_or_init(|| bytes))
}

/// Standard input is taken as already rendered, so its pointers are not followed.
pub fn read(decoder: Decoder) -> Result<Found> {
    let mut objects = decoder.stream(&yaml::text_of(bytes()?), Origin::Stdin);
    refuse_partials(&mut objects);
    let unfollowed: Vec<Object> = objects.iter().filter_map(gitops::unfollowed).map(Object::from).collect();
    objects.extend(unfollowed);
    Ok(Found::of(objects))
}
