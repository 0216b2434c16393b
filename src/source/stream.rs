//! Standard input as a source.

use std::io::{self, Read};
use std::sync::OnceLock;

use anyhow::{Context, Result};

use super::repo::deployers;
use super::{Found, MAX_INPUT};
use crate::decode::Decoder;
use crate::model::{Gap, Object, Origin, refuse_partials};
use crate::system::failure::failure;
use crate::yaml;

/// All of standard input. It is kept, because `push` reads its source again after a lost race.
pub fn bytes() -> Result<&'static [u8]> {
    static KEPT: OnceLock<Vec<u8>> = OnceLock::new();
    if let Some(bytes) = KEPT.get() {
        return Ok(bytes);
    }

    let mut bytes = Vec::new();
    io::stdin()
        .lock()
        .take(MAX_INPUT + 1)
        .read_to_end(&mut bytes)
        .context("cannot read standard input")?;
    if bytes.len() as u64 > MAX_INPUT {
        return Err(failure(
            format!("standard input is larger than {} MiB", MAX_INPUT >> 20),
            "pass the manifests as several files",
        ));
    }
    Ok(KEPT.get_or_init(|| bytes))
}

/// Standard input is taken as already rendered, so its Flux and Argo CD objects are not followed.
/// Each of them leaves a gap instead.
pub fn read(decoder: Decoder) -> Result<Found> {
    let text = yaml::text_of(bytes()?);
    let mut found = Found::of(decoder.stream(&text, Origin::Stdin));
    refuse_partials(&mut found.objects);

    let deployers = found.objects.iter().filter_map(Object::gitops);
    let gaps: Vec<Gap> = deployers.filter_map(deployers::not_followed).collect();
    found.objects.extend(gaps.into_iter().map(Object::from));
    Ok(found)
}
