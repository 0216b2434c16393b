//! One run of `helmfile build`, as the cache knows it. Its templates can name any file, so its input is the whole checkout.

use std::path::PathBuf;

use super::{Call, Helmfile, Query};
use crate::model::Place;
use crate::source::repo::programs::{Document, Job, Key, OrGap, Output, Versions, scratch_failed};
use crate::system::scratch;
use crate::text::digest::Digest;
use crate::text::paths;

/// How the output names the file that a document is for.
pub const SOURCE: &str = "#  Source: ";
/// It stands for that and the top of the checkout in the stored output, since the next run may have its checkout
/// elsewhere. No YAML holds it.
const SOURCE_AT_TOP: &str = "\0";

pub struct BuildJob<'a> {
    helmfile: &'a Helmfile<'a>,
    query: &'a Query<'a>,
    place: Place,
    /// The real directory.
    top: PathBuf,
}

impl<'a> BuildJob<'a> {
    pub fn new(helmfile: &'a Helmfile<'a>, query: &'a Query<'a>) -> OrGap<Self> {
        let place = Place::in_file(query.file);
        let top = helmfile.walker.tree.real(&helmfile.top_of(query.file));
        Ok(Self {
            top: top.map_err(scratch_failed(&place))?,
            helmfile,
            query,
            place,
        })
    }

    pub fn output(&self) -> OrGap<String> {
        let (output, source) = (self.helmfile.renders.render(self)?, self.source_at_top());
        Ok(output
            .iter()
            .map(|it| it.text.replace(SOURCE_AT_TOP, &source))
            .collect())
    }

    fn source_at_top(&self) -> String {
        format!("{SOURCE}{}", self.top.display())
    }

    fn contents_now(&self) -> Option<Digest> {
        let mut key = Key::new();
        key.add_contents(&self.top);
        key.is_complete().then(|| key.digest())
    }

    /// As the run first found them.
    fn contents(&self) -> Option<Digest> {
        let known = &self.helmfile.contents;
        known
            .insert_cloned(Digest::of(&self.top), |_| Ok(self.contents_now()))
            .ok()?
    }
}

impl Job for BuildJob<'_> {
    fn key(&self) -> Key {
        let (mut key, tree) = (Key::new(), self.helmfile.walker.tree);
        key.add(&(super::copy::FILTER, self.query));
        match self.contents() {
            // Unless it is confined, it can read outside the checkout too.
            Some(contents) if !self.helmfile.may_run_unconfined => {
                key.add(&(contents, tree.edits()))
            }
            _ => key.add_unknown(&tree.identity()),
        }
        key
    }

    fn is_unchanged(&self, _: Digest) -> bool {
        self.contents_now() == self.contents()
    }

    fn takes_secrets(&self) -> bool {
        !self.helmfile.secrets(self.query.file).is_empty()
    }

    fn programs(&self) -> Option<String> {
        let Helmfile {
            programs, renders, ..
        } = self.helmfile;
        Versions { programs, renders }.helmfile()
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn run(&self) -> OrGap<Output> {
        let (helmfile, file, failed) =
            (self.helmfile, self.query.file, scratch_failed(&self.place));
        let directory = helmfile
            .walker
            .tree
            .real(paths::parent(file))
            .map_err(&failed)?;
        let call = Call {
            home: scratch::directory().map_err(&failed)?,
            copy: helmfile.copy(file)?,
            query: self.query,
            programs: &helmfile.programs,
            place: &self.place,
            input: &|| helmfile.input_values(file),
        };

        let output = helmfile.run(&call, &directory.join(paths::file_name(file)))?;
        let text = call
            .copy
            .restore_paths(&output)
            .replace(&self.source_at_top(), SOURCE_AT_TOP);
        Ok([Document::of_text(text)].into())
    }
}
