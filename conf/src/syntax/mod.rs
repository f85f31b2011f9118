//! The syntax that all of LSF's files share. It knows no keyword.
//!
//! Bytes become `lines`; `directives` includes files and keeps the branches in force; `sections`
//! groups the lines; and each section gives one `record`, or a `table` of them.

pub mod brackets;
pub mod condition;
pub mod directives;
pub mod lines;
pub mod parentheses;
pub mod pattern;
pub mod record;
pub mod sections;
pub mod table;
pub mod values;
