//! Moves the places of a rendered object to the lines of its source. A source may be a template, so
//! this goes by lines of text.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use crate::model::{Object, Origin, Place};
use crate::source::Reader;
use crate::words::position_of;
use crate::{paths, yaml};

pub(super) struct Locator<'a> {
    reader: &'a Reader<'a>,
    /// The directory that was built. A file outside it may serve other overlays too, so it is not edited.
    own: Option<&'a str>,
    /// The files in which a patch may set a value.
    patches: &'a BTreeSet<String>,
    sources: HashMap<String, Rc<Source>>,
}

/// A `key: value` line.
struct Line<'t> {
    number: u32,
    key: &'t str,
    value: &'t str,
    key_column: u32,
    value_column: u32,
}

fn bare(value: &str) -> &str {
    value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\''])
}

fn lines<'t>(document: &yaml::Document<'t>) -> Vec<Line<'t>> {
    let parse = |(text, number): (&'t str, u32)| {
        let entry = text.trim_start_matches([' ', '-']);
        let (key, rest) = entry.split_once(':')?;
        let column = |tail: &str| text[..text.len() - tail.len()].chars().count() as u32 + 1;
        Some(Line {
            number,
            key: bare(key),
            value: bare(rest),
            key_column: column(entry),
            value_column: column(rest.trim_start()),
        })
    };
    document.text.lines().zip(document.lines_before + 1..).filter_map(parse).collect()
}

/// A source file, with the kind and name that each of its documents seems to have.
struct Source {
    text: String,
    heads: Vec<(String, String, Range<usize>, u32)>,
}

impl Source {
    fn new(text: String) -> Self {
        let head = |document: yaml::Document| {
            let lines = lines(&document);
            let kind = lines.iter().filter(|line| line.key == "kind").min_by_key(|line| line.key_column)?.value;
            let name =
                lines.iter().find(|line| line.key == "name" && !line.value.is_empty()).map_or("", |line| line.value);
            Some((
                kind.to_owned(),
                name.to_owned(),
                document.offset..document.offset + document.text.len(),
                document.lines_before,
            ))
        };
        Self { heads: yaml::documents(&text).into_iter().filter_map(head).collect(), text }
    }

    /// The lines of the document that most likely defines or patches this object, and whether its name fits.
    fn document_for(&self, kind: &str, name: &str) -> Option<(Vec<Line<'_>>, bool)> {
        let fit = |own: &str| Some(own.len()).filter(|_| !own.is_empty() && name.contains(own));
        let (_, own, range, lines_before) =
            self.heads.iter().rev().filter(|head| head.0 == kind).max_by_key(|head| fit(&head.1))?;
        let document =
            yaml::Document { text: &self.text[range.clone()], offset: range.start, lines_before: *lines_before };
        Some((lines(&document), fit(own).is_some()))
    }
}

impl<'a> Locator<'a> {
    pub fn new(reader: &'a Reader<'a>, own: Option<&'a str>, patches: &'a BTreeSet<String>) -> Self {
        Self { reader, own, patches, sources: HashMap::new() }
    }

    fn source(&mut self, path: &str) -> Rc<Source> {
        let tree = self.reader.tree;
        let read =
            || Source::new(tree.is_file(path).then(|| tree.read(path).ok()).flatten().unwrap_or_default()).into();
        self.sources.entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// Decodes one rendered document that came from `file`, or else from what stands at `fallback`.
    pub fn read(&mut self, rendered: &str, file: Option<&str>, fallback: &Place) -> Vec<Object> {
        let origin = Origin::Rendered(file.unwrap_or(fallback.source()).to_owned());
        let mut objects = self.reader.decoder.stream(rendered, origin);
        let is_worth_it =
            |object: &&mut Object| !matches!(object, Object::Pointer(pointer) if pointer.meta.kind == "ConfigMap");
        let Some(head) = yaml::documents(rendered).first().map(lines) else { return objects };
        let value_of = |key, column| {
            head.iter().find(|line| line.key == key && line.key_column == column).map_or("", |line| line.value)
        };
        let metadata = head.iter().position(|line| line.key == "metadata" && line.key_column == 1).unwrap_or(0);
        let name = head[metadata..]
            .iter()
            .find(|line| line.key == "name" && line.key_column <= 5)
            .map_or("", |line| line.value);
        for object in objects.iter_mut().filter(is_worth_it) {
            object.for_each_place(&mut |place| match file {
                Some(file) => self.relocate(place, file, value_of("kind", 1), name),
                None => *place = Place { origin: place.origin.clone(), ..fallback.clone() },
            });
        }
        objects
    }

    fn relocate(&mut self, place: &mut Place, file: &str, kind: &str, name: &str) {
        let quote = place.quote.clone();
        let (key, value) = quote.split_once(':').map_or((bare(&quote), None), |(key, value)| {
            (bare(key), Some(bare(value)).filter(|value| !value.is_empty()))
        });
        let is_exact = |line: &&Line| line.key == key && value.is_none_or(|value| value == line.value);
        let at = |line: &Line| (line.number, if value.is_some() { line.value_column } else { line.key_column });

        let home = self.source(file);
        let (source, fits) = home.document_for(kind, name).unwrap_or_default();
        let mut found = source.iter().find(is_exact).map(|line| (file.to_owned(), at(line), fits));
        for path in self.patches.iter().filter(|path| *path != file && key != "name" && value.is_some()) {
            let other = self.source(path);
            // A JSON patch, or one inside a kustomization, does not say plainly which object it is for.
            let needle = if paths::is_kustomization(path) && key != "replicas" {
                key.to_owned()
            } else {
                format!("/spec/{key}")
            };
            if let Some((number, column)) = position_of(&needle, &other.text) {
                found = found.map(|(path, at, _)| (path, at, false)).or(Some((path.clone(), (number, column), false)));
            }
            let patch = other.document_for(kind, name).filter(|(_, fits)| *fits);
            match patch.iter().flat_map(|(lines, _)| lines).find(is_exact) {
                Some(line) if found.is_none() => found = Some((path.clone(), at(line), false)),
                // It may be a patch that sets the same value, which an edit of the base would not get past.
                Some(_) if patch.iter().flat_map(|(lines, _)| lines).all(|line| line.key != "selector") => {
                    found.iter_mut().for_each(|found| found.2 = false)
                }
                _ => {}
            }
        }
        let nearest = || {
            source
                .iter()
                .find(|line| line.key == key)
                .map(at)
                .or(source.first().map(|line| (line.number, line.key_column)))
        };
        let (path, position, is_plain) = found.unwrap_or_else(|| (file.to_owned(), nearest().unwrap_or((1, 1)), false));
        let is_editable = is_plain && self.own.is_some_and(|own| paths::contains(own, &path));
        place.origin = Arc::new(if is_editable { Origin::File(path) } else { Origin::Rendered(path) });
        (place.line, place.column) = position;
    }
}
