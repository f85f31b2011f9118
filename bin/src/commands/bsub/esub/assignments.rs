//! The `NAME=value` lines that pass between `bsub` and its hooks.

use bstr::{BString, ByteSlice};

use super::super::files::is_remark;

/// A line that a shell reads as exactly this text, and that holds no other line.
pub fn text(name: &str, value: &[u8]) -> Vec<u8> {
    let value = flattened(value);
    // Hooks that do not source the file look for LSF's double quotes. Where those would not do,
    // single quotes need no backslash that a multi-byte locale could take for part of a letter.
    let quoted = match value.find_byteset(b"\"$`\\") {
        None => [b"\"", &value[..], b"\""].concat(),
        Some(_) => [b"'", &value.replace("'", r"'\''")[..], b"'"].concat(),
    };
    [name.as_bytes(), b"=", &quoted, b"\n"].concat()
}

/// The text as a hook sees it.
pub fn flattened(value: &[u8]) -> Vec<u8> {
    value.iter().map(|&byte| if b"\n\r\0".contains(&byte) { b' ' } else { byte }).collect()
}

/// No shell reads what a hook has written: a value only loses the quotes around it.
pub fn read(text: &[u8]) -> Result<Vec<(String, BString)>, String> {
    let assignment = |line: &[u8]| {
        let line = line.trim_ascii();
        let (name, value) = line.strip_prefix(b"export ").unwrap_or(line).split_once_str("=")?;
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let name = name.trim_ascii();
        let value = unquoted(value.trim_ascii())?;
        (!name.is_empty() && name.iter().all(is_in_name) && !value.contains(&0))
            .then(|| (name.as_bstr().to_string(), value))
    };
    let malformed = |line: &[u8]| format!("It wrote \"{}\", not NAME=value", line.as_bstr());
    let lines = text.lines().filter(|line| !is_remark(line));
    lines.map(|line| assignment(line).ok_or_else(|| malformed(line))).collect()
}

/// `None` if a quote is left open, or more than a remark follows it.
fn unquoted(value: &[u8]) -> Option<BString> {
    let [quote @ (b'"' | b'\''), rest @ ..] = value else { return Some(value.into()) };
    let (inner, after) = rest.rsplit_once_str(&[*quote])?;
    let inner = if *quote == b'"' { inner.into() } else { inner.replace(r"'\''", "'") };
    is_remark(after).then(|| inner.into())
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn plain_text_has_the_quotes_of_lsf() {
        assert_eq!(text("A", b"it's a[1]"), b"A=\"it's a[1]\"\n");
    }

    #[test]
    fn what_a_hook_writes_is_not_expanded() {
        let read = read(b"# note\n\nA=\"x \"$y\"\"\r\nexport B=1\n").unwrap();
        assert_eq!(read, [("A".into(), "x \"$y\"".into()), ("B".into(), "1".into())]);
    }

    #[test]
    fn blanks_may_stand_around_the_sign_and_a_remark_after_the_quotes() {
        assert_eq!(read(b" A = \" x\" # why\nB\t=1"), read(b"A=' x'\nB=1"));
        for bad in ["A 1", "A='x';", "A=\"x"] {
            assert_eq!(read(bad.as_bytes()), Err(format!("It wrote \"{bad}\", not NAME=value")));
        }
    }

    proptest! {
        #![proptest_config(muster_model::testing::seeded())]

        #[test]
        fn any_text_survives_a_shell_and_the_way_back(
            value in prop::string::bytes_regex(r#"(?s-u:['"$`\\;()\n !x]|.){0,12}"#).unwrap(),
        ) {
            let line = text("A", &value);
            let script = [&line[..], b"printf %s \"$A\""].concat();
            let shell = Command::new("/bin/sh").arg("-c").arg(OsStr::from_bytes(&script)).output();
            prop_assert_eq!(shell.unwrap().stdout, flattened(&value));
            prop_assert_eq!(read(&line).unwrap(), [("A".into(), flattened(&value).into())]);
        }
    }
}
