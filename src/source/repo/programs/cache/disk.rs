//! A directory with a file for each render, or for each thing that was fetched. Nothing that goes wrong with it is an error.
//!
//! A file is encrypted with a digest of the render's inputs, and named by another. So it tells nothing to
//! anyone who could not make the render themselves, and CI may upload it. It appears whole or not at all,
//! so runs need no lock.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{self, SystemRandom};

use crate::system::interrupt;
use crate::text::digest::Digest;

/// Raise it when a release of the same version would store another text for the same render.
const FORMAT: u32 = 4;

const EXTENSION: &str = "sealed";

pub struct Disk {
    directory: PathBuf,
    most_bytes: u64,
    /// How much may be written before the directory must be measured again.
    room: Mutex<u64>,
}

impl Disk {
    pub fn new(directory: PathBuf, most_bytes: u64) -> Self {
        Self {
            directory,
            most_bytes,
            room: Mutex::new(0),
        }
    }

    pub fn has(&self, inputs: Digest) -> bool {
        self.path_of(inputs).is_file()
    }

    /// `None` also if other programs made it.
    pub fn read(&self, inputs: Digest, programs: &str) -> Option<Vec<u8>> {
        let file = File::open(self.path_of(inputs)).ok()?;
        let size = file.metadata().ok()?.len().min(self.largest_entry());
        let mut bytes = Vec::with_capacity(size as usize + 1);
        (&file)
            .take(self.largest_entry())
            .read_to_end(&mut bytes)
            .ok()?;

        let length = unseal(&mut bytes, inputs, programs)?.len();
        bytes.truncate(length);
        // The time only says which files to delete first.
        let _ = file.set_modified(SystemTime::now());
        Some(bytes)
    }

    pub fn write(&self, inputs: Digest, programs: &str, bytes: Vec<u8>) {
        if let Err(error) = self.try_write(inputs, programs, bytes) {
            tracing::debug!("an entry is not cached: {error}");
        }
    }

    fn path_of(&self, inputs: Digest) -> PathBuf {
        let name = Digest::of(&("name", inputs)).to_hex();
        self.directory.join(name).with_extension(EXTENSION)
    }

    fn try_write(&self, inputs: Digest, programs: &str, bytes: Vec<u8>) -> io::Result<()> {
        let bytes = seal(bytes, inputs, programs)
            .ok_or_else(|| io::Error::other("it cannot be encrypted"))?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.directory)?;
        self.make_room(bytes.len() as u64)?;

        let _uninterrupted = interrupt::defer();
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(&bytes)?;
        file.persist(self.path_of(inputs))?;
        Ok(())
    }

    pub fn largest_entry(&self) -> u64 {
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

    /// Deletes the files that were used longest ago, and any that is not encrypted.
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
            // An entry without an extension is from release 0.1.0, and may hold a secret in plain text.
            // Another run's temporary file has none either, but starts with a dot.
            let is_plain = path.extension().is_none()
                && path
                    .file_name()
                    .is_some_and(|name| !name.to_string_lossy().starts_with('.'));
            if kept > most_bytes || is_plain {
                // Another run may have deleted it already.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn key_for(inputs: Digest) -> Option<LessSafeKey> {
    let bytes = Digest::of(&("key", FORMAT, inputs)).to_bytes();
    UnboundKey::new(&CHACHA20_POLY1305, &bytes)
        .ok()
        .map(LessSafeKey::new)
}

/// The nonce is random, since a chart may print another password each time for the same inputs.
fn seal(mut bytes: Vec<u8>, inputs: Digest, programs: &str) -> Option<Vec<u8>> {
    let nonce: [u8; NONCE_LEN] = rand::generate(&SystemRandom::new()).ok()?.expose();
    let unique = Nonce::assume_unique_for_key(nonce);
    key_for(inputs)?
        .seal_in_place_append_tag(unique, Aad::from(programs), &mut bytes)
        .ok()?;
    bytes.extend(nonce);
    Some(bytes)
}

fn unseal<'b>(bytes: &'b mut [u8], inputs: Digest, programs: &str) -> Option<&'b [u8]> {
    let (sealed, nonce) = bytes.split_last_chunk_mut::<NONCE_LEN>()?;
    let nonce = Nonce::assume_unique_for_key(*nonce);
    Some(
        key_for(inputs)?
            .open_in_place(nonce, Aad::from(programs), sealed)
            .ok()?,
    )
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn documents(text: &str) -> Vec<u8> {
        text.repeat(300).into()
    }

    #[test]
    fn an_entry_is_unreadable_and_a_damaged_or_misplaced_one_is_a_miss() {
        let top = tempfile::tempdir().unwrap();
        let disk = Disk::new(top.path().to_owned(), 1 << 20);
        let [a, b] = ["a", "b"].map(|name| Digest::of(&name));
        fs::write(top.path().join("plain"), "from an earlier release").unwrap();
        disk.write(a, "v1", documents("3"));
        assert_eq!(disk.read(a, "v1"), Some(documents("3")));
        assert_eq!(disk.read(a, "v2"), None);
        assert!(!top.path().join("plain").exists());

        let bytes = fs::read(disk.path_of(a)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("333333"));
        let mut flipped = bytes.clone();
        flipped[20] ^= 1;
        for (inputs, bytes) in [(b, &bytes[..]), (a, &flipped), (a, &bytes[..200]), (a, &[])] {
            fs::write(disk.path_of(inputs), bytes).unwrap();
            assert_eq!(disk.read(inputs, "v1"), None);
        }
    }

    #[test]
    fn it_stays_within_its_size_and_keeps_what_is_in_use() {
        let top = tempfile::tempdir().unwrap();
        let disk = Disk::new(top.path().to_owned(), 8000);
        let (used, nth) = (Digest::of(&"used"), |index: u64| Digest::of(&index));
        disk.write(used, "v1", documents("u"));
        for index in 0..100 {
            disk.write(nth(index), "v1", documents("x"));
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(index);
            File::open(disk.path_of(nth(index)))
                .unwrap()
                .set_modified(time)
                .unwrap();
            let sizes = fs::read_dir(&top)
                .unwrap()
                .map(|it| it.unwrap().metadata().unwrap().len());
            assert!(sizes.sum::<u64>() <= 8000);
        }
        assert!(disk.read(used, "v1").is_some() && disk.read(nth(99), "v1").is_some());
        assert_eq!(disk.read(nth(0), "v1"), None);
    }
}
