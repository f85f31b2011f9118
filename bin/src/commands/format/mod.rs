//! The option `-o` and its `-json`, for any command that has a table of fields.

mod columns;
pub mod json;
pub mod sizes;

use std::iter;

pub use self::columns::{Column, Columns};

/// A field that `-o` can name. `Source` is the command's own way to find its value.
pub struct Field<Source> {
    /// The full name, then its aliases, parted by `/`.
    names: &'static str,
    /// The width that `name:` gives.
    width: usize,
    is_size: bool,
    keeps_tail: bool,
    keeps_case: bool,
    pub source: Source,
}

pub const fn field<Source>(names: &'static str, width: usize, source: Source) -> Field<Source> {
    Field { names, width, is_size: false, keeps_tail: false, keeps_case: false, source }
}

impl<Source> Field<Source> {
    /// It takes a unit, which [`Column::size`] applies.
    pub const fn with_unit(mut self) -> Self {
        self.is_size = true;
        self
    }

    /// A narrow column cuts it at the front.
    pub const fn keeping_tail(mut self) -> Self {
        self.keeps_tail = true;
        self
    }

    /// Its title is its name as it stands, and not in upper case.
    pub const fn keeping_case(mut self) -> Self {
        self.keeps_case = true;
        self
    }

    pub fn name(&self) -> &'static str {
        self.names.split_once('/').map_or(self.names, |(name, _)| name)
    }

    fn is_called(&self, name: &str) -> bool {
        self.names.split('/').any(|known| known.eq_ignore_ascii_case(name))
    }
}

/// A job's name in `width` characters. Its end tells more than its start.
pub fn keep_tail(name: &str, width: usize) -> String {
    match name.chars().count().checked_sub(width) {
        Some(excess @ 1..) => iter::once('*').chain(name.chars().skip(excess + 1)).collect(),
        _ => name.to_owned(),
    }
}
