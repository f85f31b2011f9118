//! Fetches files, from the disk or from an earlier load, and keeps what it fetched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use muster_model::SourceFile;

/// The most bytes in all files together, since they travel in one log entry. A file counts each
/// time that it is included, which also bounds the work.
const TOTAL_BYTES: usize = 16 << 20;

/// The most lines in all files together, counted likewise.
const TOTAL_LINES: usize = 500_000;

/// The most files, counted likewise. Small ones that include each other reach it first.
const TOTAL_FILES: usize = 10_000;

/// The files of one reading.
#[derive(Default)]
pub struct Sources {
    /// What an earlier load fetched. Without it, files come from the disk.
    logged: Option<BTreeMap<PathBuf, Vec<u8>>>,
    fetched: Vec<SourceFile>,
    paths: BTreeSet<PathBuf>,
    bytes: usize,
    lines: usize,
    files: usize,
    has_failed: bool,
}

impl Sources {
    pub fn on_disk() -> Self {
        Self::default()
    }

    pub fn logged(files: &[SourceFile]) -> Self {
        let files = files.iter().map(|file| (file.path.to_path_lossy().into(), file.text.to_vec()));
        Self { logged: Some(files.collect()), ..Self::on_disk() }
    }

    /// The bytes of a file.
    pub fn fetch(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        self.keep(path).inspect_err(|_| self.has_failed = true)
    }

    /// Whether some file could not be fetched.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    fn keep(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        self.files += 1;
        self.check_totals()?;
        let text = match &self.logged {
            Some(files) => files.get(path).cloned().ok_or(io::ErrorKind::NotFound)?,
            None => read_file(path)?,
        };
        let name = path.as_os_str().as_encoded_bytes();
        self.bytes += name.len() + text.len();
        self.lines += text.find_iter("\n").count().max(text.find_iter("\r").count());
        self.check_totals()?;
        if self.paths.insert(path.to_owned()) {
            self.fetched.push(SourceFile { path: name.into(), text: text.as_slice().into() });
        }
        Ok(text)
    }

    /// The names of the files in `directory`.
    pub fn list(&self, directory: &Path) -> BTreeSet<String> {
        let Some(files) = &self.logged else { return list_directory(directory) };
        let inside = files.keys().filter(|path| path.parent() == Some(directory));
        inside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
    }

    /// Whether there is something at `path`. A broken link or a closed directory counts, so that
    /// fetching it fails and its restrictions are not taken to be absent.
    pub fn has(&self, path: &Path) -> bool {
        match &self.logged {
            Some(files) => files.contains_key(path),
            None => !fs::symlink_metadata(path).is_err_and(|error| {
                matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
            }),
        }
    }

    /// The files in the order in which they were first fetched.
    pub fn into_files(self) -> Vec<SourceFile> {
        self.fetched
    }

    fn check_totals(&self) -> io::Result<()> {
        if self.bytes >= TOTAL_BYTES || self.lines > TOTAL_LINES {
            return Err(too_large());
        }
        if self.files > TOTAL_FILES {
            let message = format!("the files and includes pass the limit of {TOTAL_FILES}");
            return Err(io::Error::other(message));
        }
        Ok(())
    }
}

/// Reads one file, unless it could not be a configuration file. UTF-16 with a mark becomes UTF-8.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut text = Vec::new();
    if File::open(path)?.take(TOTAL_BYTES as u64).read_to_end(&mut text)? == TOTAL_BYTES {
        return Err(too_large());
    }
    let text = match text.as_chunks() {
        ([[0xFF, 0xFE], units @ ..], []) => from_utf16(units, u16::from_le_bytes)?,
        ([[0xFE, 0xFF], units @ ..], []) => from_utf16(units, u16::from_be_bytes)?,
        _ => text,
    };
    if text.contains(&0) {
        return Err(io::Error::other("it holds NUL bytes, as UTF-16 does; save it as UTF-8"));
    }
    Ok(text)
}

fn from_utf16(units: &[[u8; 2]], order: fn([u8; 2]) -> u16) -> io::Result<Vec<u8>> {
    let units: Vec<_> = units.iter().copied().map(order).collect();
    String::from_utf16(&units).map(Into::into).map_err(io::Error::other)
}

/// The names in `directory`, if it can be read.
pub fn list_directory(directory: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

fn too_large() -> io::Error {
    let mebibytes = TOTAL_BYTES >> 20;
    io::Error::other(format!(
        "the files together pass the limit of {mebibytes} MiB or {TOTAL_LINES} lines"
    ))
}
