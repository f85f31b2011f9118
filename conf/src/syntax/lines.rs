//! Turns a file's bytes into lines, without comments and with continued lines joined.

use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::problem::Place;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A line that says something.
#[derive(Clone, Debug)]
pub struct Line {
    /// Where it begins.
    pub place: Place,
    pub directive: Option<Directive>,
    /// What follows the directive, or else all of it.
    pub text: BString,
}

/// The lines that look like comments and are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    If,
    Elif,
    Else,
    Endif,
    Include,
}

/// The lines of the file at `path`, which holds `text`.
pub fn split(path: &Path, text: &[u8]) -> Vec<Line> {
    let (file, text) = (Place::file(path), with_plain_blanks(text));
    let pieces = text.lines().flat_map(|line| line.trim_ascii_end().split_str("\r"));
    // Joining files with `cat` leaves marks on later lines too.
    let pieces = pieces.map(|piece| piece.strip_prefix(BYTE_ORDER_MARK).unwrap_or(piece));
    let mut pieces = (1..).zip(pieces.map(<[u8]>::trim_ascii));
    let mut lines = Vec::new();
    while let Some((number, first)) = pieces.next() {
        let (directive, first) = directive(first).map_or((None, first), |(is, on)| (Some(is), on));
        let (mut text, mut quoted) = (Vec::new(), false);
        let mut continued = append(&mut text, first, &mut quoted);
        while continued && let Some((_, next)) = pieces.next() {
            continued = append(&mut text, next, &mut quoted);
        }
        if directive.is_some() || !text.trim_ascii().is_empty() {
            lines.push(Line { place: file.at(number), directive, text: text.trim_ascii().into() });
        }
    }
    lines
}

/// Text that was pasted from a page or a mail has no-break spaces, which nobody can see.
fn with_plain_blanks(text: &[u8]) -> Vec<u8> {
    let is_odd_blank = |letter: char| letter.is_whitespace() && !letter.is_ascii();
    let plain = |line: &[u8]| match line.to_str() {
        Ok(line) if !line.is_ascii() => line.replace(is_odd_blank, " ").into(),
        _ => line.to_vec(),
    };
    bstr::concat(text.lines_with_terminator().map(plain))
}

/// Parts `text` after its leading letters, digits and underscores.
pub fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
    text.split_at(length.count())
}

fn directive(piece: &[u8]) -> Option<(Directive, &[u8])> {
    let (word, rest) = first_word(piece.strip_prefix(b"#")?);
    let directive = match word.to_ascii_lowercase().as_slice() {
        b"if" => Directive::If,
        b"elif" => Directive::Elif,
        b"else" => Directive::Else,
        b"endif" => Directive::Endif,
        b"include" => Directive::Include,
        _ => return None,
    };
    Some((directive, rest))
}

/// Adds `piece` without its comment, and says whether the line goes on.
fn append(text: &mut Vec<u8>, mut piece: &[u8], quoted: &mut bool) -> bool {
    loop {
        let byte;
        (byte, piece) = match piece {
            [] => return false,
            [b'#', ..] if !*quoted => return false,
            [b'\\'] => {
                text.truncate(text.trim_ascii_end().len());
                text.push(b' ');
                return true;
            }
            [b'\\', b'#', rest @ ..] => (b'#', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        *quoted ^= byte == b'"';
        text.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &[u8]) -> Vec<String> {
        let show = |line: Line| format!("{} {}", line.place.line.unwrap(), line.text);
        split(Path::new("file"), text).into_iter().map(show).collect()
    }

    #[test]
    fn comments_end_a_line_unless_quoted_or_escaped() {
        let text = b"a = 1 # \xE9\nb = \"#2\" #x\nc = \\#3 CORP\\ann\n# if time(1-2)";
        assert_eq!(read(text), ["1 a = 1", "2 b = \"#2\"", "3 c = #3 CORP\\ann"]);
    }

    #[test]
    fn a_backslash_joins_lines_except_in_a_comment() {
        assert_eq!(read(b"a = 1 \\ \r\n\t2\\\n3\n# no \\\nb = 4\\"), ["1 a = 1 2 3", "5 b = 4"]);
    }

    #[test]
    fn every_kind_of_line_end_and_a_byte_order_mark_are_accepted() {
        for text in ["#\na\nb\n", "\u{feff}#\r\na\r\nb", "#\ra\rb\r"] {
            assert_eq!(read(text.as_bytes()), ["2 a", "3 b"], "{text:?}");
        }
    }
}
