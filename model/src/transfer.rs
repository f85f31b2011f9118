//! `bsub -f`.

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

/// The most files that one job has copied.
pub const MOST_TRANSFERS: usize = 256;

/// A file that is copied between the host of a job's submission and its first host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    /// On the host of the submission, from the directory in which `bsub` ran.
    pub local: BString,
    /// On the first host, from the job's working directory.
    pub remote: BString,
    /// Whether it is copied there before the job starts.
    pub goes_out: bool,
    /// Whether it is copied back when the job has ended.
    pub comes_back: bool,
    /// Whether that adds to the local file, rather than replacing it.
    pub appends: bool,
}

impl Transfer {
    /// Reads `local operator [remote]`. The operators are `>`, `<`, `<<`, `><` and `<>`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (local, rest) = text.split_at(text.find_byteset("<>")?);
        let (operator, remote) = rest.split_at(rest.find_not_byteset("<>").unwrap_or(rest.len()));
        let (goes_out, comes_back, appends) = match operator {
            b">" => (true, false, false),
            b"<" => (false, true, false),
            b"<<" => (false, true, true),
            b"><" | b"<>" => (true, true, false),
            _ => return None,
        };
        let (local, remote) = (local.trim_ascii(), remote.trim_ascii());
        let is_sound = !local.is_empty() && remote.find_byteset("<>").is_none();
        let remote = if remote.is_empty() { local } else { remote }.into();
        is_sound.then(|| Self { local: local.into(), remote, goes_out, comes_back, appends })
    }

    /// As [`parse`](Self::parse) reads it.
    pub fn text(&self) -> BString {
        let operator: &[u8] = match (self.goes_out, self.comes_back, self.appends) {
            (true, true, _) => b"<>",
            (true, false, _) => b">",
            (false, _, true) => b"<<",
            (false, _, false) => b"<",
        };
        [&self.local[..], operator, &self.remote].join(&b' ').into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remote_name_defaults_to_the_local_one() {
        let read = |text: &str| Transfer::parse(text.as_bytes()).map(|it| it.text().to_string());
        assert_eq!(read("a b>c").as_deref(), Some("a b > c"));
        assert_eq!(read(" log << ").as_deref(), Some("log << log"));
        assert_eq!(read("db >< /tmp/db").as_deref(), Some("db <> /tmp/db"));
        assert_eq!(["a", "> b", "a >> b", "a > b < c"].map(read), [None, None, None, None]);
    }
}
