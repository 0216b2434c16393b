//! Finds the files that a Helm source of an Application takes values from.

use std::sync::Arc;

use serde_json::Value;

use super::source::Source;
use crate::model::{Doubt, Gap};
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::files::{Glob, Needed, Used, Walker};
use crate::source::repo::graph::{Chart, Values};
use crate::source::repo::programs::OrGap;
use crate::text::paths;
use crate::yaml::json::{items, scalar, text};

pub struct ValueFiles<'a> {
    source: &'a Source<'a>,
    chart: &'a Chart,
    walker: &'a Walker<'a>,
    /// The first file that may exist, and cannot be read from here.
    pub unknown: Option<Gap>,
    /// Those that start at the top of a source, and what is in doubt about them there.
    pub borrowed: Vec<String>,
    pub doubts: Vec<Arc<Doubt>>,
}

enum Located {
    /// The files that a name or a glob gives, which may be none.
    Files(Vec<String>),
    /// A path in a chart that is yet to be fetched.
    InChart(String),
    Unknown,
}

impl<'a> ValueFiles<'a> {
    pub fn new(source: &'a Source<'a>, chart: &'a Chart) -> Self {
        Self {
            source,
            chart,
            walker: source.context.repositories.here.walker,
            unknown: None,
            borrowed: Vec::new(),
            doubts: Vec::new(),
        }
    }

    /// Those of `valueFiles`. Each counts once, and one that is named by itself keeps that place.
    pub fn listed(&mut self) -> OrGap<Vec<Values>> {
        let helm = &self.source.spec["helm"];
        let is_optional = helm["ignoreMissingValueFiles"] == true;
        let names = items(&helm["valueFiles"]).iter().filter_map(text);
        let located: Vec<(&str, Located)> = names.map(|name| (name, self.locate(name))).collect();

        let mut named = Vec::new();
        for (name, located) in &located {
            match located {
                Located::Files(files) if files.is_empty() && !is_optional => {
                    return Err(self.missing(name));
                }
                Located::Files(files) if !is_glob(name) => named.extend(files),
                _ => {}
            }
        }

        let (mut values, mut seen) = (Vec::new(), Vec::new());
        for (name, located) in &located {
            match located {
                Located::Files(files) => {
                    for file in files
                        .iter()
                        .filter(|file| !is_glob(name) || !named.contains(file))
                    {
                        if !seen.contains(&file) {
                            seen.push(file);
                            values.push(Values::File(file.clone()));
                        }
                    }
                }
                Located::InChart(path) => values.push(Values::InChart {
                    path: path.clone(),
                    is_optional,
                }),
                Located::Unknown => {}
            }
        }
        Ok(values)
    }

    /// An entry of `fileParameters`; `None` if its file is not known.
    pub fn file_parameter(&mut self, parameter: &Value) -> OrGap<Option<Values>> {
        let name = scalar(&parameter["path"]);
        let Located::Files(files) = self.locate(&name) else {
            self.cannot_read(&name);
            return Ok(None);
        };
        let text = files
            .first()
            .and_then(|file| self.source.context.read(file));
        Ok(Some(Values::SetFile {
            path: scalar(&parameter["name"]),
            value: text.ok_or_else(|| self.missing(&name))?,
        }))
    }

    /// `$ref/path` starts at the top of the source with that `ref`, `/path` at the top of this
    /// source, and any other path at the chart.
    fn locate(&mut self, name: &str) -> Located {
        let all = Source::all_of(self.source.application, self.source.context);
        if let Some((first, path)) = name.strip_prefix('$').and_then(|it| it.split_once('/'))
            && let Some(lender) = all.iter().find(|other| other.spec["ref"] == first)
        {
            return self.locate_from_top(lender, &self.source.expand(path));
        }

        let path = self.source.expand(name);
        match self.chart {
            _ if path.contains("://") || path.contains("${") => self.cannot_read(name),
            Chart::Local(_) if path.starts_with('/') => self.locate_from_top(self.source, &path),
            Chart::Local(directory) => Located::Files(self.matches(directory, &path)),
            Chart::Remote(_) if is_glob(&path) => self.cannot_read(name),
            Chart::Remote(_) => Located::InChart(path.trim_start_matches('/').to_owned()),
        }
    }

    fn locate_from_top(&mut self, lender: &Source, path: &str) -> Located {
        let path = paths::clean(path.trim_start_matches('/'));
        // A file that may be missing cannot tell which repository this is, but its directory can.
        let directory = paths::parent(paths::split_glob(&path).0);
        let first_segment = directory.split('/').next().unwrap_or(directory);
        let repository = lender.repository(&path).or_else(|gap| match first_segment {
            "." => Err(gap),
            _ => lender.repository(first_segment).map_err(|_| gap),
        });

        match repository {
            Ok(_) if paths::escapes(&path) => Located::Files(Vec::new()),
            Ok(repository) => {
                let mut in_each = repository
                    .bases
                    .iter()
                    .map(|base| self.matches(base, &path));
                let files = in_each.find(|files| !files.is_empty()).unwrap_or_default();
                self.borrow(&repository, &path, &files);
                Located::Files(files)
            }
            Err(gap) => {
                self.unknown.get_or_insert(*gap);
                Located::Unknown
            }
        }
    }

    /// At the lender's revision, `path` may give other files than it does here.
    fn borrow(&mut self, lender: &PathResolver, path: &str, files: &[String]) {
        let top = lender.bases.last().map_or(".", String::as_str);
        let mut used: Vec<Used> = files.iter().cloned().map(Used::File).collect();
        match paths::split_glob(path) {
            (file, "") if files.is_empty() => used.push(Used::File(paths::join(top, file))),
            (_, "") => {}
            (directory, _) => used.push(Used::Directory(paths::join(top, directory))),
        }
        self.doubts
            .extend(lender.doubts_about(&Vec::from_iter(used.iter().map(Needed::Used))));
        self.borrowed.extend_from_slice(files);
    }

    /// In lexical order.
    fn matches(&mut self, base: &str, path: &str) -> Vec<String> {
        let tree = self.walker.tree;
        let is_usable = |file: &String| tree.is_file(file) && tree.is_in_same_source(file, base);
        if !is_glob(path) {
            return Some(tree.given(&paths::join(base, path)))
                .filter(is_usable)
                .into_iter()
                .collect();
        }

        let (prefix, rest) = paths::split_glob(path);
        let start = tree.given(&paths::join(base, prefix));
        let Some(glob) = Glob::doublestar(rest) else {
            return Vec::new();
        };
        let (entries, gap) = self.walker.everything_for_glob(&start, None);
        self.unknown = self.unknown.take().or(gap);
        let below = entries.into_iter().map(|entry| entry.path);
        below
            .filter(|file| {
                paths::below(&start, file).is_some_and(|it| glob.matches(it)) && is_usable(file)
            })
            .collect()
    }

    fn cannot_read(&mut self, name: &str) -> Located {
        let problem = format!("takes values from {name}, which cannot be read here");
        self.unknown
            .get_or_insert_with(|| cannot_render(self.source.application, &problem));
        Located::Unknown
    }

    fn missing(&self, name: &str) -> Box<Gap> {
        let problem = format!("takes values from {name}, which is not in this repo");
        cannot_render(self.source.application, &problem).into()
    }
}

fn is_glob(path: &str) -> bool {
    path.contains(['*', '?', '['])
}
