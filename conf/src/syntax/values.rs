//! Single values: booleans and numbers.

/// Reads `Y`, `yes`, `1` and their opposites, in either case.
pub fn boolean(text: &[u8]) -> Option<bool> {
    match text.to_ascii_lowercase().as_slice() {
        b"y" | b"yes" | b"1" => Some(true),
        b"n" | b"no" | b"0" => Some(false),
        _ => None,
    }
}
