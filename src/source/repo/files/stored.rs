//! Lists and reads the files of an output directory.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::tree::Tree;
use crate::model::header::has_header;
use crate::text::paths;

impl Tree {
    /// The path and text of each YAML or JSON file of an output directory, whatever git ignores.
    pub fn stored(&self, out: &str) -> Result<Vec<(String, String)>> {
        let read = |path: String| {
            let text = self
                .read(&path)
                .with_context(|| format!("cannot read {path}"))?;
            Ok((path, text))
        };
        self.stored_paths(out)?.into_par_iter().map(read).collect()
    }

    /// Whether pdbops has generated any file in this directory, at any depth.
    pub fn has_generated_files(&self, out: &str) -> bool {
        let is_generated = |path: &String| self.read(path).is_ok_and(|text| has_header(&text));
        self.is_dir(out)
            && self
                .stored_paths(out)
                .is_ok_and(|all| all.iter().any(is_generated))
    }

    fn stored_paths(&self, out: &str) -> Result<Vec<String>> {
        let top = self.absolute(out);
        if !top.exists() {
            return Ok(Vec::new());
        }
        anyhow::ensure!(top.is_dir(), "the output directory {out} is a file");

        let walk = ignore::WalkBuilder::new(&top)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let mut files = Vec::new();
        for entry in walk {
            let entry = entry.with_context(|| format!("cannot list {out}"))?;
            let path = paths::join(out, &entry.path().strip_prefix(&top)?.to_string_lossy());
            let is_file = entry
                .file_type()
                .is_some_and(|kind| kind.is_file() || entry.path().is_file());
            if is_file && paths::is_stored(out, &path) {
                files.push(path);
            }
        }
        Ok(files)
    }
}
