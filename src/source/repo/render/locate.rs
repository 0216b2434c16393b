//! Moves the places of a rendered object to the lines of the files that it was rendered from.

use std::cell::LazyCell;
use std::sync::Arc;

use once_map::OnceMap;

use super::kustomize::Prepared;
use super::source_file::{Identity, SourceFiles};
use crate::decode::Decoder;
use crate::model::{Object, Origin, Place, Statement};
use crate::source::repo::fetch::stub;
use crate::source::repo::files::Tree;
use crate::text::digest::Digest;
use crate::text::paths;
use crate::text::position::position_of;
use crate::yaml;
use crate::yaml::lines::{Line, bare};

/// A document of this length is decoded only once. Most are CRDs, which each cluster's build prints again.
const LONG_DOCUMENT: usize = 8 << 10;

/// What the locators of one tree share.
pub struct Locators<'a> {
    files: SourceFiles<'a>,
    decoder: Decoder<'a>,
    long_documents: OnceMap<Digest, Vec<Object>>,
}

pub struct Locator<'a> {
    shared: &'a Locators<'a>,
    /// The kustomization that was built, or `None` for a chart.
    build: Option<&'a Prepared>,
    /// The place for an object whose file is not known, or not in the repo.
    fallback: &'a Place,
}

/// The field that a place quotes.
struct Field<'t> {
    key: &'t str,
    /// `None` if the place is at the key.
    value: Option<&'t str>,
}

struct Location {
    file: String,
    /// The line and column.
    position: (u32, u32),
    /// Whether the value is surely written here and changed nowhere else, so that an edit here would
    /// change the rendered object.
    is_literal: bool,
}

impl<'a> Locators<'a> {
    pub fn new(tree: &'a Tree, decoder: Decoder<'a>) -> Self {
        Self {
            files: SourceFiles::new(tree),
            decoder,
            long_documents: OnceMap::new(),
        }
    }

    pub fn for_build(&'a self, build: &'a Prepared) -> Locator<'a> {
        Locator {
            shared: self,
            build: Some(build),
            fallback: &build.place,
        }
    }

    /// For the output of a chart or another template, which the object at `place` asks for.
    pub fn for_templates(&'a self, place: &'a Place) -> Locator<'a> {
        Locator {
            shared: self,
            build: None,
            fallback: place,
        }
    }

    fn decode(&self, rendered: &str, origin: Origin) -> Vec<Object> {
        if rendered.len() < LONG_DOCUMENT {
            return self.decoder.stream(rendered, origin);
        }
        let key = Digest::of(&(rendered, &origin));
        self.long_documents
            .insert_cloned(key, |_| self.decoder.stream(rendered, origin))
    }
}

impl Locator<'_> {
    /// Decodes one rendered document, which came from `file` if that is known.
    pub fn decode(&self, rendered: &str, file: Option<&str>) -> Vec<Object> {
        if let Some(gap) = stub::gap_of(rendered, self.fallback) {
            return vec![gap.into()];
        }

        let origin = Origin::Rendered(file.unwrap_or(self.fallback.source()).to_owned());
        let mut objects = self.shared.decode(rendered, origin);
        // Most documents give nothing to locate, and some of those are very long.
        let identity = LazyCell::new(|| {
            let documents = yaml::documents(rendered);
            documents.first().map(Identity::of).unwrap_or_default()
        });

        for object in objects.iter_mut().filter(|it| may_be_pointed_at(it)) {
            object.for_each_place(&mut |place| match file {
                Some(file) => self.move_to_source(place, file, &identity),
                None => self.move_to_fallback(place),
            });
            self.mark_if_shared(object);
        }
        objects
    }

    /// A file outside the directory that was built may serve other overlays too, even ones that this
    /// run does not read.
    fn mark_if_shared(&self, object: &mut Object) {
        if let Object::Budget(budget) = object
            && let Some(build) = self.build
            && let Some(file) = budget.limit_at.literal_file()
            && !paths::contains(&build.directory, file)
        {
            budget.may_share_line = true;
        }
    }

    fn move_to_fallback(&self, place: &mut Place) {
        *place = Place {
            origin: place.origin.clone(),
            ..self.fallback.clone()
        };
    }

    fn move_to_source(&self, place: &mut Place, file: &str, identity: &Identity) {
        let location = self.locate(&Field::of(&place.excerpt), file, identity);

        // A chart's file is a template, so it never counts as literal.
        place.origin = Arc::new(if location.is_literal && self.build.is_some() {
            Origin::File(location.file)
        } else {
            Origin::Rendered(location.file)
        });
        (place.line, place.column) = location.position;
    }

    /// Looks for a field in the object's own file, then in the patches, and then settles for the
    /// nearest line of its own file.
    fn locate(&self, field: &Field, file: &str, identity: &Identity) -> Location {
        let source = self.shared.files.get(file);
        let document = source.document_for(identity).unwrap_or_default();
        let mut location = field.find_in(&document.lines).map(|position| Location {
            file: file.to_owned(),
            position,
            is_literal: document.name_matches,
        });

        if let Some(build) = self.build
            && field.key != "name"
            && field.value.is_some()
        {
            for patch_file in build.patch_files.iter().filter(|other| *other != file) {
                self.check_patch(patch_file, field, identity, &mut location);
            }
        }

        location.unwrap_or_else(|| Location {
            file: file.to_owned(),
            position: field.nearest_in(&document.lines),
            is_literal: false,
        })
    }

    /// If this file may set the field, it becomes the location where there is none yet. A location
    /// that was found before stays, but is no longer certain.
    fn check_patch(
        &self,
        file: &str,
        field: &Field,
        identity: &Identity,
        location: &mut Option<Location>,
    ) {
        let source = self.shared.files.get(file);
        let here = |position| Location {
            file: file.to_owned(),
            position,
            is_literal: false,
        };

        // A JSON patch, or a patch inside a kustomization, does not say plainly which object it is
        // for, so any mention of the field counts.
        let mention = if paths::is_kustomization(file) && field.key != "replicas" {
            field.key.to_owned()
        } else {
            format!("/spec/{}", field.key)
        };
        let count = field
            .value
            .filter(|_| field.key == "replicas" && paths::is_kustomization(file));
        let by_count = || position_of(&format!("count: {}", count?), &source.text);
        if let Some(position) = position_of(&mention, &source.text).or_else(by_count) {
            location.get_or_insert_with(|| here(position)).is_literal = false;
        }

        if let Some(patch) = source.document_for(identity)
            && patch.name_matches
            && let Some(position) = field.find_in(&patch.lines)
        {
            // A document without a selector may be a patch that sets the same value, which an edit
            // of the base would not get past.
            let location = location.get_or_insert_with(|| here(position));
            if patch.lines.iter().all(|line| line.key != "selector") {
                location.is_literal = false;
            }
        }
    }
}

/// No finding points at the others, so their lines are not worth looking for.
fn may_be_pointed_at(object: &Object) -> bool {
    match object {
        Object::GitOps(object) => !matches!(object.meta.kind.as_str(), "ConfigMap" | "Secret"),
        Object::Fact(fact) => !matches!(fact.says, Statement::Scale { .. }),
        _ => true,
    }
}

impl<'t> Field<'t> {
    fn of(excerpt: &'t str) -> Self {
        let (key, value) = excerpt.split_once(':').unwrap_or((excerpt, ""));
        let value = bare(value);
        Self {
            key: bare(key),
            value: (!value.is_empty()).then_some(value),
        }
    }

    /// The position of the first line with this key and value.
    fn find_in(&self, lines: &[Line]) -> Option<(u32, u32)> {
        let mut with_key = lines.iter().filter(|line| line.key == self.key).peekable();
        // An object's own name comes first. If a template makes that, a container may still have the same in plain text.
        let line = match with_key.peek()? {
            first if self.key == "name" && first.value.contains("{{") => first,
            _ => with_key.find(|line| self.value.is_none_or(|value| value == line.value))?,
        };
        Some(self.position_in(line))
    }

    /// The position of the first line with this key, or else of the first line of all.
    fn nearest_in(&self, lines: &[Line]) -> (u32, u32) {
        if let Some(line) = lines.iter().find(|line| line.key == self.key) {
            return self.position_in(line);
        }
        let first = lines.first();
        first.map_or((1, 1), |line| (line.number, line.key_column))
    }

    fn position_in(&self, line: &Line) -> (u32, u32) {
        match self.value {
            Some(_) => (line.number, line.value_column),
            None => (line.number, line.key_column),
        }
    }
}
