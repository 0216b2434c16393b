//! Gets a release's chart ready for helm: with its dependencies, and as its cluster would have it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::chart_text::{ChartText, Part};
use crate::model::{KubeVersion, apis};
use crate::source::repo::fetch::{ChartLoader, Fetcher, LoadedChart};
use crate::source::repo::files::{Mirror, Replacement, Replacements, Walker};
use crate::source::repo::graph::Release;
use crate::source::repo::options::{Purpose, RepoOptions};
use crate::source::repo::programs::{OnceMap, OrGap, scratch_failed};
use crate::system::scratch;
use crate::text::digest::Digest;

/// New texts for some of a chart's files, by their paths in it. A path may lead through an archive.
type Texts<'t> = BTreeMap<&'t str, &'t str>;

pub struct Charts<'a> {
    walker: Walker<'a>,
    fetcher: &'a Fetcher,
    may_stub: bool,
    pub(super) version: KubeVersion,
    /// The APIs that every chart of the run is told of.
    apis: Vec<String>,
    loaded: OnceMap<LoadedChart>,
    texts: OnceMap<Arc<ChartText>>,
}

impl<'a> Charts<'a> {
    pub fn new(walker: Walker<'a>, options: &RepoOptions<'a>) -> Self {
        Self {
            walker,
            fetcher: options.fetcher,
            may_stub: options.purpose != Purpose::Inject,
            version: options.version,
            apis: [
                apis::served_by(options.version),
                options.api_versions.clone(),
            ]
            .concat(),
            loaded: OnceMap::default(),
            texts: OnceMap::default(),
        }
    }

    pub fn load(&self, release: &Release) -> OrGap<LoadedChart> {
        let loader = ChartLoader {
            walker: &self.walker,
            fetcher: self.fetcher,
            place: &release.place,
            may_stub: self.may_stub,
        };
        let mut loaded = self
            .loaded
            .insert_cloned(Digest::of(&release.chart), |_| loader.load(&release.chart));
        // Another release may have asked for it first.
        match &mut loaded {
            Ok(chart) => chart
                .stubbed
                .iter_mut()
                .for_each(|gap| gap.place = release.place.clone()),
            Err(gap) => gap.place = release.place.clone(),
        }
        loaded
    }

    /// The templates of a chart and of its dependencies.
    pub fn text_of(&self, release: &Release) -> OrGap<Arc<ChartText>> {
        let directory = self.load(release)?.directory;
        self.texts.insert_cloned(Digest::of(&release.chart), |_| {
            let text = ChartText::read(&directory, Part::Templates);
            text.map(Arc::new).map_err(scratch_failed(&release.place))
        })
    }

    /// Whether a `crds` directory of the chart or of a dependency has one of these words.
    pub fn has_definitions_with(&self, release: &Release, words: &[&str]) -> bool {
        let read = |chart: LoadedChart| ChartText::read(&chart.directory, Part::Definitions).ok();
        self.load(release)
            .ok()
            .and_then(read)
            .is_some_and(|text| text.has_any(words))
    }

    /// All that the release's chart is told the cluster serves.
    pub fn apis_for<'r>(&'r self, release: &'r Release) -> impl Iterator<Item = &'r str> {
        let all = [&self.apis, &release.api_versions, &release.served];
        all.into_iter().flatten().map(String::as_str)
    }

    /// The chart's directory, or a mirror of it with the changes that make `helm template` give what an
    /// install would.
    pub fn as_installed(&self, release: &Release) -> OrGap<PathBuf> {
        let directory = self.load(release)?.directory;
        // If it cannot be read, helm will say why.
        let text = self.text_of(release).unwrap_or_default();
        let is_served = |api: &str| self.apis_for(release).any(|served| served == api);
        let with_true_answers = text.with_true_answers(&release.replaced, &is_served);

        let replaced = release.replaced.iter().chain(&with_true_answers);
        let mut texts =
            Texts::from_iter(replaced.map(|(path, text)| (path.as_str(), text.as_str())));
        texts.extend(release.drops_defaults.then_some(("values.yaml", "{}")));
        texts.extend(
            text.schemas_to_skip(release.skips_schema)
                .map(|path| (path, "{}")),
        );
        with_texts(&directory, &texts).map_err(scratch_failed(&release.place))
    }
}

fn with_texts(chart: &Path, texts: &Texts) -> io::Result<PathBuf> {
    if texts.is_empty() {
        return Ok(chart.to_owned());
    }
    let mut replacements = Replacements::new();
    for (path, text) in texts {
        let Some(end) = path.find(".tgz/").map(|start| start + ".tgz".len()) else {
            replacements.insert(chart.join(path), Replacement::Text((*text).to_owned()));
            continue;
        };
        if let Entry::Vacant(slot) = replacements.entry(chart.join(&path[..end])) {
            let copy = scratch::directory()?.join("chart.tgz");
            fs::write(
                &copy,
                repack(&fs::read(slot.key())?, &texts_in(&path[..end], texts))?,
            )?;
            slot.insert(Replacement::Link(copy));
        }
    }
    Ok(Mirror::new(chart, &replacements)?.path_of(chart))
}

fn texts_in<'t>(archive: &str, texts: &Texts<'t>) -> Texts<'t> {
    let inside = |(path, text): (&&'t str, &&'t str)| {
        Some((path.strip_prefix(archive)?.strip_prefix('/')?, *text))
    };
    texts.iter().filter_map(inside).collect()
}

fn repack(archive: &[u8], texts: &Texts) -> io::Result<Vec<u8>> {
    let mut packed = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for entry in
        tar::Archive::new(GzDecoder::new(archive).take(super::chart_text::MOST_BYTES)).entries()?
    {
        let mut entry = entry?;
        let (path, mut bytes) = (entry.path()?.to_string_lossy().into_owned(), Vec::new());
        entry.read_to_end(&mut bytes)?;
        let inner = texts_in(&path, texts);
        if let Some(text) = texts.get(path.as_str()) {
            bytes = text.as_bytes().to_vec();
        } else if !inner.is_empty() {
            bytes = repack(&bytes, &inner)?;
        }
        if entry.header().entry_type().is_file() {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            packed.append_data(&mut header, path, &bytes[..])?;
        }
    }
    packed.into_inner()?.finish()
}
