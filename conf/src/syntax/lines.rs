//! Turns a file's bytes into lines, without comments and with continued lines joined.

use bstr::{BString, ByteSlice};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The lines that say something, each with the number of the line on which it begins.
pub fn split(text: &[u8]) -> Vec<(usize, BString)> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let mut lines = Vec::new();
    let mut physical = (1..).zip(text.lines());
    while let Some((number, first)) = physical.next() {
        let mut line = BString::default();
        let mut quoted = false;
        let mut continued = append(&mut line, first, &mut quoted);
        while continued && let Some((_, next)) = physical.next() {
            continued = append(&mut line, next, &mut quoted);
        }
        if !line.trim_ascii().is_empty() {
            lines.push((number, line.trim_ascii().into()));
        }
    }
    lines
}

/// Adds `piece` without its comment, and says whether the line goes on.
fn append(line: &mut BString, piece: &[u8], quoted: &mut bool) -> bool {
    let mut rest = piece.trim_ascii();
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return false,
            [b'#', ..] if !*quoted => return false,
            [b'\\'] => {
                line.push(b' ');
                return true;
            }
            [b'\\', b'#', rest @ ..] => (b'#', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        *quoted ^= byte == b'"';
        line.push(byte);
    }
}
