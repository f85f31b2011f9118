//! The syntax that all of LSF's files share. It knows no keyword.

pub mod lines;
pub mod values;
