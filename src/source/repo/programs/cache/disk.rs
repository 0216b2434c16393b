//! A directory with a file for each render. Nothing that goes wrong with it is an error.
//!
//! A file is a checksum and a line of JSON. It appears whole or not at all, so runs need no lock.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::Document;
use crate::system::interrupt;
use crate::text::digest::digest;

const MOST_BYTES: u64 = 256 << 20;

/// Raise it when a release of the same version would store another text for the same render.
const FORMAT: u32 = 1;

pub struct Disk {
    directory: PathBuf,
    most_bytes: u64,
    /// How much may be written before the directory must be measured again.
    room: Mutex<u64>,
}

impl Disk {
    pub fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            most_bytes: MOST_BYTES,
            room: Mutex::new(0),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.directory.join(name).is_file()
    }

    /// `None` also if other programs made it.
    pub fn read(&self, name: &str, programs: &str) -> Option<Vec<Document>> {
        let file = File::open(self.directory.join(name)).ok()?;
        let mut text = String::new();
        (&file)
            .take(self.largest_entry())
            .read_to_string(&mut text)
            .ok()?;

        let (_, json) = text
            .split_once('\n')
            .filter(|(sum, json)| *sum == checksum(name, programs, json))?;
        // The time only says which files to delete first.
        let _ = file.set_modified(SystemTime::now());
        serde_json::from_str(json).ok()
    }

    pub fn write(&self, name: &str, programs: &str, documents: &[Document]) {
        if let Err(error) = self.try_write(name, programs, documents) {
            tracing::debug!("a render is not cached: {error}");
        }
    }

    fn try_write(&self, name: &str, programs: &str, documents: &[Document]) -> io::Result<()> {
        let json = serde_json::to_string(documents)?;
        let text = format!("{}\n{json}", checksum(name, programs, &json));
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.directory)?;
        self.make_room(text.len() as u64)?;

        let _uninterrupted = interrupt::defer();
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(text.as_bytes())?;
        file.persist(self.directory.join(name))?;
        Ok(())
    }

    fn largest_entry(&self) -> u64 {
        self.most_bytes / 8
    }

    fn make_room(&self, size: u64) -> io::Result<()> {
        if size > self.largest_entry() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut room = self.room.lock().unwrap_or_else(PoisonError::into_inner);
        if *room < size {
            self.shrink_to(self.most_bytes - self.largest_entry())?;
            *room = self.largest_entry();
        }
        *room -= size;
        Ok(())
    }

    /// Deletes the files that were used longest ago.
    fn shrink_to(&self, most_bytes: u64) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.directory)?.flatten() {
            if let Ok(metadata) = entry.metadata() {
                files.push((metadata.modified()?, metadata.len(), entry.path()));
            }
        }
        files.sort();

        let mut kept = 0;
        for (_, size, path) in files.into_iter().rev() {
            kept += size;
            if kept > most_bytes {
                // Another run may have deleted it already.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn checksum(name: &str, programs: &str, json: &str) -> String {
    digest(&format!("{FORMAT} {name} {programs} {json}"), 32)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn documents(text: &str) -> Vec<Document> {
        vec![Document {
            text: text.repeat(300),
            file: None,
        }]
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let top = tempfile::tempdir().unwrap();
        let disk = Disk::new(top.path().join("renders"));
        disk.write("a", "v1", &documents("3"));
        assert_eq!(disk.read("a", "v1"), Some(documents("3")));
        assert_eq!(disk.read("a", "v2"), None);

        let text = fs::read_to_string(disk.directory.join("a")).unwrap();
        for (name, text) in [
            ("b", &*text),
            ("a", &text.replace("3333", "3433")),
            ("a", &text[..200]),
            ("a", ""),
        ] {
            fs::write(disk.directory.join(name), text).unwrap();
            assert_eq!(disk.read(name, "v1"), None);
        }
    }

    #[test]
    fn it_stays_within_its_size_and_keeps_what_is_in_use() {
        let top = tempfile::tempdir().unwrap();
        let disk = Disk {
            most_bytes: 8000,
            ..Disk::new(top.path().to_owned())
        };
        disk.write("used", "v1", &documents("u"));
        for index in 0..100 {
            let name = index.to_string();
            disk.write(&name, "v1", &documents("x"));
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(index);
            File::open(top.path().join(name))
                .unwrap()
                .set_modified(time)
                .unwrap();
            let sizes = fs::read_dir(&top)
                .unwrap()
                .map(|it| it.unwrap().metadata().unwrap().len());
            assert!(sizes.sum::<u64>() <= 8000);
        }
        assert!(disk.read("used", "v1").is_some() && disk.read("99", "v1").is_some());
        assert_eq!(disk.read("0", "v1"), None);
    }
}
