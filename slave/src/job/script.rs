//! How a job file is run.
//!
//! It is always an argument of its interpreter, never executed, so the spool may be `noexec`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;

/// Reads the file, waits for its background children, and exits with the file's status.
const WRAPPER: &str = r#". "$0"; set -- $?; wait; exit $1"#;

/// The command that runs `script`, which is stored in `file`.
pub fn command(script: &[u8], file: &Path) -> Command {
    let Some((program, argument)) = interpreter(script) else {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WRAPPER]).arg(file);
        return shell;
    };
    let mut command = Command::new(OsStr::from_bytes(program));
    command.args((!argument.is_empty()).then(|| OsStr::from_bytes(argument))).arg(file);
    command
}

/// As in the kernel, all that follows the program on a `#!` line is one argument.
fn interpreter(script: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = script.strip_prefix(b"#!")?.lines().next()?.trim_ascii();
    let (program, rest) = line.split_at(line.find_byteset(b" \t").unwrap_or(line.len()));
    (!program.is_empty()).then_some((program, rest.trim_ascii()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(script: &str) -> Vec<String> {
        let command = command(script.as_bytes(), Path::new("/job"));
        let words = [command.get_program()].into_iter().chain(command.get_args());
        words.map(|word| word.display().to_string()).collect()
    }

    #[test]
    fn the_first_line_picks_the_interpreter() {
        assert_eq!(words("#!/bin/bash\nls"), ["/bin/bash", "/job"]);
        assert_eq!(words("#! /usr/bin/env\t bash \r\nls"), ["/usr/bin/env", "bash", "/job"]);
        assert_eq!(words("#!/usr/bin/env -S bash -l"), ["/usr/bin/env", "-S bash -l", "/job"]);
    }

    #[test]
    fn anything_else_is_for_sh() {
        for script in ["", "ls", "#!", "#! \n/bin/bash", "\n#!/bin/bash", " #!/bin/bash"] {
            assert_eq!(words(script), ["/bin/sh", "-c", WRAPPER, "/job"], "{script:?}");
        }
    }
}
