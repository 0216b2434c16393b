//! Tells a misspelt `--owner` from one that has nothing to fix.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::system::failure::failure;
use crate::text::words;

/// A report for an owner that owns nothing would be clean, and would stay so after a team was renamed.
pub fn check_are_known<'a>(wanted: &[String], known: impl Iterator<Item = &'a str>) -> Result<()> {
    let known = BTreeSet::from_iter(known);
    let Some(owner) = wanted.iter().find(|it| !known.contains(it.as_str())) else {
        return Ok(());
    };
    let help = match words::nearest(owner, known.iter().copied()) {
        Some((nearest, _)) if known.len() > 1 => {
            format!("did you mean `{nearest}`? The owners are {}", words::list(&known))
        }
        Some((only, _)) => format!("did you mean `{only}`? There is no other owner"),
        None => "nothing has an owner; `ownerKeys` in pdbops.yaml names the labels and annotations that give one".to_owned(),
    };
    Err(failure(
        format!("nothing that was read belongs to owner `{owner}`"),
        help,
    ))
}
