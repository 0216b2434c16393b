//! A digest of all that goes into a render. It holds contents, and never a file's time.

use std::hash::Hash;
use std::path::Path;
use std::{env, fs, io};

use crate::text::digest::{Digest, Digester};

/// A directory with more than this in it is not worth reading for a key.
const MOST_BYTES: u64 = 64 << 20;

pub struct Key {
    digester: Digester,
    is_complete: bool,
}

impl Key {
    /// It starts with pdbops' version, and the variables that the renderers take their settings from.
    pub fn new() -> Self {
        let mut key = Self {
            digester: Digester::default(),
            is_complete: true,
        };
        let mut variables: Vec<_> = env::vars_os().collect();
        variables.retain(|(name, _)| {
            ["HELM_", "KUSTOMIZE_"]
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
        });
        variables.sort();
        key.add(&(env!("CARGO_PKG_VERSION"), variables));
        key
    }

    pub fn add(&mut self, value: &impl Hash) {
        value.hash(&mut self.digester);
    }

    /// Adds a file, or all that is in a directory, through links. Where it is does not count.
    pub fn add_contents(&mut self, path: &Path) {
        if self.try_add_contents(path).is_err() {
            self.add_unknown(&path);
        }
    }

    fn try_add_contents(&mut self, top: &Path) -> io::Result<()> {
        // CI systems keep the cache inside the checkout.
        let cache = super::user_cache();
        let walk = ignore::WalkBuilder::new(top)
            .standard_filters(false)
            .follow_links(true)
            .filter_entry(move |entry| {
                entry.file_name() != ".git" && Some(entry.path()) != cache.as_deref()
            })
            .sort_by_file_name(Ord::cmp)
            .build();

        let mut size = 0;
        for entry in walk {
            let path = entry.map_err(io::Error::other)?.into_path();
            let metadata = path.metadata()?;
            size += metadata.len();
            if size > MOST_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            self.add(&(path.strip_prefix(top).ok(), metadata.is_file()));
            if metadata.is_file() {
                self.add(&fs::read(path)?);
            }
        }
        Ok(())
    }

    /// For an input whose content cannot be told. `name` identifies it for as long as the run lasts.
    pub fn add_unknown(&mut self, name: &impl Hash) {
        self.add(name);
        self.is_complete = false;
    }

    /// Whether it still holds in a later run.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn digest(&self) -> Digest {
        self.digester.digest()
    }
}
