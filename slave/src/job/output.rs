//! Opens the files to which a job writes. All of this runs as the job's user.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use muster_messages::{OutputFile, Start};

use super::paths;

/// Standard output and standard error. A stream with no file that can be written goes to `kept`.
pub fn open(start: &Start, mut kept: impl FnMut() -> io::Result<File>) -> io::Result<(File, File)> {
    let files = start.files.clone().unwrap_or_default();
    let mut fallback = || kept().or_else(|_| append(Path::new("/dev/null")));
    let output = match &files.output {
        Some(asked) => open_asked(start, asked, "out")
            .inspect(|file| overwrite(asked, file))
            .or_else(|_| fallback())?,
        None => fallback()?,
    };
    let error = match files.error.map(|asked| (open_asked(start, &asked, "err"), asked)) {
        Some((Ok(file), asked)) if !is_same(&file, &output) => {
            overwrite(&asked, &file);
            file
        }
        Some((Err(_), _)) => fallback()?,
        _ => output.try_clone()?,
    };
    Ok((output, error))
}

pub fn open_kept(path: &Path) -> io::Result<File> {
    // It usually exists. A home directory that does not is not ours to make.
    let _ = path.parent().map(|directory| DirBuilder::new().mode(0o700).create(directory));
    append(path)
}

pub fn remove_if_empty(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.len() == 0 { fs::remove_file(path) } else { Ok(()) }
}

fn open_asked(start: &Start, asked: &OutputFile, extension: &str) -> io::Result<File> {
    let path = paths::output(start, asked, extension);
    path.parent().filter(|_| paths::is_directory(asked)).map(fs::create_dir_all).transpose()?;
    append(&path)
}

/// Even a file that is overwritten is then appended to, since several jobs may share it.
fn append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

fn overwrite(asked: &OutputFile, file: &File) {
    if asked.overwrite {
        // A device or a pipe has no length.
        let _ = file.set_len(0);
    }
}

fn is_same(one: &File, other: &File) -> bool {
    let identity =
        |file: &File| file.metadata().map(|metadata| (metadata.dev(), metadata.ino())).ok();
    identity(one) == identity(other)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::ffi::OsStringExt;

    use muster_messages::Files;

    use super::*;

    /// Writes to both streams, in a directory where `a` and `b` exist, and reads the file `read`.
    fn written(output: Option<(&str, bool)>, error: Option<(&str, bool)>, read: &str) -> String {
        let directory = tempfile::tempdir().unwrap();
        let at = |name: &str| directory.path().join(name);
        for name in ["a", "b"] {
            fs::write(at(name), "old ").unwrap();
        }
        let asked = |(name, overwrite)| OutputFile {
            path: at(name).into_os_string().into_vec(),
            overwrite,
        };
        let files =
            Files { output: output.map(asked), error: error.map(asked), ..Files::default() };
        let start = Start { job: 7, files: Some(files), ..Start::default() };
        let (mut output, mut error) = open(&start, || open_kept(&at("kept/file"))).unwrap();
        write!(output, "out ").and_then(|()| write!(error, "err ")).unwrap();
        fs::read_to_string(at(read)).unwrap_or("absent".into())
    }

    #[test]
    fn files_are_appended_to_unless_overwritten() {
        assert_eq!(written(Some(("a", false)), None, "a"), "old out err ");
        assert_eq!(written(Some(("a", true)), Some(("b", false)), "a"), "out ");
        assert_eq!(written(Some(("a", false)), Some(("b", true)), "b"), "err ");
        assert_eq!(written(Some(("new/", false)), Some(("new/", false)), "new/7.err"), "err ");
        assert_eq!(written(Some(("a", false)), None, "kept/file"), "absent");
    }

    #[test]
    fn an_error_file_that_is_the_output_file_is_dropped() {
        assert_eq!(written(Some(("a", false)), Some(("./a", true)), "a"), "old out err ");
    }

    #[test]
    fn output_with_nowhere_to_go_is_kept() {
        assert_eq!(written(None, None, "kept/file"), "out err ");
        assert_eq!(written(None, Some(("b", false)), "kept/file"), "out ");
        assert_eq!(written(Some(("no/such", false)), None, "kept/file"), "out err ");
        assert_eq!(written(Some(("a", false)), Some(("no/such", false)), "kept/file"), "err ");
    }
}
