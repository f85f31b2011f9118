//! Tells a job's own output from the report that shares its file.

use std::path::Path;

use bstr::ByteSlice;

use crate::Shell;

const RULE: &str = "\n------------------------------------------------------------\n";
const SENDER: &str = "Sender: LSF System <";
const LAST_LINES: [&str; 2] =
    ["The output (if any) is above this job summary.\n\n", "The output (if any) follows:\n\n"];
const POSTSCRIPT: [&str; 2] = ["\n\nPS:\n\nRead file <", "> for stderr output of this job.\n\n"];

impl Shell {
    /// What jobs have printed to the `-o` file, without their reports.
    #[track_caller]
    pub fn printed(&self, file: impl AsRef<Path>) -> String {
        String::from_utf8(self.printed_bytes(file)).unwrap()
    }

    /// The same, for output that is not text.
    #[track_caller]
    pub fn printed_bytes(&self, file: impl AsRef<Path>) -> Vec<u8> {
        let text = without(self.read_bytes(file), &format!("{RULE}{SENDER}"), LAST_LINES[0]);
        without(without(text, SENDER, LAST_LINES[1]), POSTSCRIPT[0], POSTSCRIPT[1])
    }
}

fn without(mut text: Vec<u8>, first: &str, last: &str) -> Vec<u8> {
    while let Some(from) = text.find(first)
        && let Some(length) = text[from..].find(last)
    {
        text.drain(from..from + length + last.len());
    }
    text
}
