//! How words become a command line for /bin/sh.

use bstr::{BString, ByteSlice};

/// `first` unchanged, then the arguments under LSF's rules, which let `>` and `|` stay syntax.
pub fn join(first: &[u8], arguments: &[BString]) -> Vec<u8> {
    let mut line = first.to_vec();
    for word in arguments.iter().filter(|word| !word.is_empty()) {
        line.push(b' ');
        line.extend(argument(word));
    }
    line
}

fn argument(word: &[u8]) -> Vec<u8> {
    let wrapped = |quote: &[u8]| [quote, word, quote].concat();
    match word.contains(&b' ') {
        true if word.find_byteset(b"\"$").is_some() => wrapped(b"'"),
        true => wrapped(b"\""),
        false if word.starts_with(b"$") => wrapped(b"'"),
        false => word.iter().flat_map(|&byte| escape(byte).into_iter().chain([byte])).collect(),
    }
}

fn escape(byte: u8) -> Option<u8> {
    br#"\"'()"#.contains(&byte).then_some(b'\\')
}

/// A word that the shell reads back exactly, whatever it holds.
pub fn literal(word: &[u8]) -> Vec<u8> {
    if word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte)) {
        return word.to_vec();
    }
    [b"'", &word.replace("'", r"'\''")[..], b"'"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::options::words;

    fn joined(line: &[&str]) -> BString {
        join(line[0].as_bytes(), &words(&line[1..])).into()
    }

    #[test]
    fn words_are_joined_as_lsf_joins_them() {
        assert_eq!(joined(&["pwd; echo \"$A\""]), "pwd; echo \"$A\"");
        assert_eq!(joined(&["sh", "-c", "a; b"]), "sh -c \"a; b\"");
        assert_eq!(joined(&["sh", "-c", "echo $A"]), "sh -c 'echo $A'");
        assert_eq!(joined(&["sh", "-c", "echo \"a\""]), "sh -c 'echo \"a\"'");
        assert_eq!(joined(&["echo", "$A", "a$B"]), "echo '$A' a$B");
        assert_eq!(joined(&["echo", r#"f("a'\)"#]), r#"echo f\(\"a\'\\\)"#);
        assert_eq!(joined(&["echo", "", "*.txt", ">", "f"]), "echo *.txt > f");
    }

    #[test]
    fn bytes_that_are_not_text_pass_through() {
        assert_eq!(join(b"\xff", &[b"\xfe".into(), b"a \xfd".into()]), b"\xff \xfe \"a \xfd\"");
    }
}
