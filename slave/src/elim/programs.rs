//! Which files are ELIMs, and whether they are safe to run. All of this can hang.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;

const MOST_PROGRAMS: usize = 64;
const WRITABLE_BY_ALL: u32 = 0o002;
const EXECUTABLE: u32 = 0o111;

/// The ELIMs in `directory`, in order of name. Each that is refused is logged.
pub fn find(directory: &Path) -> anyhow::Result<Vec<PathBuf>> {
    ensure_guarded(directory)?;
    let mut programs = Vec::new();
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name();
        if name == "elim" || name.as_bytes().starts_with(b"elim.") {
            let program = directory.join(name);
            match check(&program) {
                Ok(()) => programs.push(program),
                Err(error) => tracing::warn!(?program, "an ELIM is refused: {error}"),
            }
        }
    }
    programs.sort();
    for program in programs.split_off(programs.len().min(MOST_PROGRAMS)) {
        tracing::warn!(?program, "an ELIM is refused: a host runs at most {MOST_PROGRAMS}");
    }
    Ok(programs)
}

/// Refuses, with the reason, what is no program and what any user could have replaced.
pub fn check(program: &Path) -> anyhow::Result<()> {
    let target = program.canonicalize()?;
    let metadata = target.metadata()?;
    ensure!(metadata.is_file() && metadata.mode() & EXECUTABLE != 0, "it is no executable file");
    [program.parent(), target.parent(), Some(&target)]
        .into_iter()
        .flatten()
        .try_for_each(ensure_guarded)
}

fn ensure_guarded(path: &Path) -> anyhow::Result<()> {
    ensure!(path.metadata()?.mode() & WRITABLE_BY_ALL == 0, "anyone can write {}", path.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn only_guarded_executables_with_the_name_are_found() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name);
        let set_mode = |name, mode| fs::set_permissions(path(name), Permissions::from_mode(mode));
        fs::create_dir(path("elim.d")).unwrap();
        set_mode("elim.d", 0o777).unwrap();
        for name in ["elim", "elim.backup", "eliminate", "elim.text", "elim.open", "elim.d/x"] {
            fs::write(path(name), "").unwrap();
            set_mode(name, 0o755).unwrap();
        }
        set_mode("elim.text", 0o644).and(set_mode("elim.open", 0o757)).unwrap();
        for (link, target) in
            [("elim.link", "eliminate"), ("elim.exposed", "elim.d/x"), ("elim.dangling", "none")]
        {
            symlink(target, path(link)).unwrap();
        }
        assert_eq!(find(directory.path()).unwrap(), ["elim", "elim.backup", "elim.link"].map(path));

        set_mode(".", 0o1777).unwrap();
        assert!(find(directory.path()).unwrap_err().to_string().starts_with("anyone can write"));
    }
}
