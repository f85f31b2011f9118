//! The keywords of one section, or the cells of one row, checked against the table of support.

use std::collections::BTreeMap;
use std::fmt::Display;

use bstr::{BString, ByteSlice};

use super::lines::{Line, first_word};
use super::values::unquoted;
use crate::problem::{Place, Report, excerpt};
use crate::support::{Scope, Support};

/// The values that describe one thing, such as a queue or a host.
pub struct Record {
    pub place: Place,
    settings: BTreeMap<String, Setting>,
}

/// One keyword and its value.
pub struct Setting {
    pub place: Place,
    pub value: BString,
    keyword: String,
    support: Support,
}

impl Record {
    pub fn new(place: &Place) -> Self {
        Self { place: place.clone(), settings: BTreeMap::new() }
    }

    /// Reads lines of the form `KEYWORD = value`.
    pub fn parse(scope: &Scope, place: &Place, lines: &[Line], report: &mut Report) -> Self {
        let mut record = Self::new(place);
        for line in lines {
            let Some((keyword, value)) = assignment(&line.text) else {
                reject_line(scope, line, report);
                continue;
            };
            if record.settings.contains_key(&keyword) {
                report.warn(&line.place, format_args!("{keyword} is repeated; the last counts"));
            }
            record.set(scope, &line.place, &keyword, value, report);
        }
        record
    }

    /// Keeps a value if Muster knows its keyword, and warns of one that has no effect.
    pub fn set(
        &mut self,
        scope: &Scope,
        place: &Place,
        keyword: &str,
        value: &[u8],
        report: &mut Report,
    ) {
        let Some(support) = scope.support(keyword) else {
            return report.warn(place, format!("{} is not supported; ignored", excerpt(keyword)));
        };
        let setting =
            Setting { place: place.clone(), value: value.into(), keyword: keyword.into(), support };
        if let Support::Only(values) = support
            && !values.iter().any(|only| value.eq_ignore_ascii_case(only.as_bytes()))
        {
            setting.reject(format_args!("only {} is supported", values[0]), report);
        }
        self.settings.insert(keyword.into(), setting);
    }

    pub fn get(&self, keyword: &str) -> Option<&Setting> {
        self.settings.get(keyword)
    }

    /// The value of `keyword`, if it is set and `parse` accepts it.
    pub fn read<Value>(
        &self,
        keyword: &str,
        report: &mut Report,
        parse: impl FnOnce(&str) -> Result<Value, String>,
    ) -> Option<Value> {
        self.get(keyword)?.read(report, |text, _| parse(text))
    }

    /// Replaces `target` with the value of `keyword`, if it is set and `parse` accepts it.
    pub fn update<Value>(
        &self,
        target: &mut Value,
        keyword: &str,
        report: &mut Report,
        parse: impl FnOnce(&str) -> Result<Value, String>,
    ) {
        if let Some(value) = self.read(keyword, report, parse) {
            *target = value;
        }
    }
}

impl Setting {
    /// The value, if `parse` accepts it. `parse` is given a way to warn of parts that it skips.
    pub fn read<Value>(
        &self,
        report: &mut Report,
        parse: impl FnOnce(&str, &mut dyn FnMut(String)) -> Result<Value, String>,
    ) -> Option<Value> {
        let mut warn = |message| report.warn(&self.place, format!("{}: {message}", self.keyword));
        let parsed = match unquoted(&self.value).to_str().map(str::trim) {
            Ok("") => Err("the value is missing".into()),
            Ok(text) => parse(text, &mut warn),
            Err(_) => Err("the value is not UTF-8".into()),
        };
        parsed.map_err(|cause| self.reject(cause, report)).ok()
    }

    /// Reports a value that cannot be used, at the grade of its keyword.
    pub fn reject(&self, cause: impl Display, report: &mut Report) {
        let message = format!("{} = {}: {cause}", self.keyword, excerpt(&self.value));
        report.reject(self.support.grade(), &self.place, message);
    }
}

/// Parts `keyword = value`, and puts the keyword in upper case.
pub fn assignment(text: &[u8]) -> Option<(String, &[u8])> {
    let (keyword, rest) = first_word(text);
    let value = rest.trim_ascii().strip_prefix(b"=").filter(|_| !keyword.is_empty())?;
    Some((keyword.to_str_lossy().to_ascii_uppercase(), value.trim_ascii()))
}

/// Reports a line that is no assignment, at the grade of the keyword that it was meant to set.
pub fn reject_line(scope: &Scope, line: &Line, report: &mut Report) {
    let start = line.text.iter().position(u8::is_ascii_alphabetic).unwrap_or(0);
    let keyword = first_word(&line.text[start..]).0.to_str_lossy().to_ascii_uppercase();
    let grade = scope.support(&keyword).unwrap_or(Support::Honoured).grade();
    report.reject(grade, &line.place, format!("{} is not KEYWORD = value", excerpt(&line.text)));
}
