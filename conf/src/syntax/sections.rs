//! Groups lines into `Begin` ... `End` sections.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::lines::{Line, first_word};
use super::record::Record;
use super::table;
use crate::problem::{Grade, Place, Report, excerpt};
use crate::support::{Form, SCOPES, Scope, UNSUPPORTED_SECTIONS, Vocabulary};

/// The most sections of one kind, and the most limits.
const MOST_SECTIONS: usize = 10_000;

/// The most rows in the tables of one kind.
const MOST_ROWS: usize = 100_000;

/// The sections of one file.
#[derive(Default)]
pub struct Sections {
    known: Vec<(&'static Scope, Section)>,
    /// The file's first line that says something.
    pub start: Option<Place>,
    /// The site's resources that may be keywords in it.
    pub site_indices: BTreeSet<String>,
}

struct Section {
    place: Place,
    name: Vec<u8>,
    body: Vec<Line>,
}

impl Sections {
    /// Groups the lines of a file of the kind `file`, such as `lsb.queues`.
    pub fn parse(file: &str, lines: Vec<Line>, report: &mut Report) -> Self {
        let start = lines.first().map(|line| line.place.clone());
        let mut known = Vec::new();
        for section in group(lines, report) {
            match Scope::find(file, &section.name) {
                Some(scope) => known.push((scope, section)),
                None if section.is_empty() => {}
                None => {
                    let cause = why_skipped(file, &section.name, report);
                    report.reject(Grade::Warning, &section.place, cause);
                }
            }
        }
        Self { known, start, site_indices: BTreeSet::new() }
    }

    /// A record for each section of this kind, or for each of its rows if it is a table.
    pub fn records(&self, scope: &'static Scope, report: &mut Report) -> Vec<Record> {
        let vocabulary = self.vocabulary(scope);
        let most = if matches!(scope.form, Form::Table(_)) { MOST_ROWS } else { MOST_SECTIONS };
        let mut records = Vec::new();
        for Section { place, body, .. } in self.of(scope) {
            match body.first() {
                Some(first) if is_header(scope, first) => {
                    records.extend(table::rows(vocabulary, body, report));
                }
                None if scope.form != Form::Lines => {}
                _ => records.push(Record::parse(vocabulary, place, body, report)),
            }
            if let Some(Record { place, .. }) = records.get(most) {
                report.error(
                    place,
                    format!("the {} entries pass the limit of {most}", scope.section),
                );
                return Vec::new();
            }
        }
        records
    }

    /// One record for all the sections of this kind together.
    pub fn merged(&self, scope: &'static Scope, report: &mut Report) -> Option<Record> {
        let place = &self.of(scope).next()?.place;
        let lines = self.of(scope).flat_map(|section| &section.body);
        Some(Record::parse(self.vocabulary(scope), place, lines, report))
    }

    fn vocabulary(&self, scope: &'static Scope) -> Vocabulary<'_> {
        Vocabulary { scope, site_indices: &self.site_indices }
    }

    fn of(&self, scope: &'static Scope) -> impl Iterator<Item = &Section> {
        let same = self.known.iter().filter(move |(kind, _)| kind.section == scope.section);
        same.map(|(_, section)| section)
    }
}

/// Whether the first line of a section begins a table.
pub fn is_header(scope: &Scope, first: &Line) -> bool {
    match scope.form {
        Form::Lines => false,
        Form::Table(_) => true,
        Form::Either => !first.text.contains(&b'='),
    }
}

fn why_skipped(file: &str, name: &[u8], report: &mut Report) -> String {
    let all = || SCOPES.iter().map(|it| (it.file, it.section)).chain(UNSUPPORTED_SECTIONS);
    let namesakes = all().filter(|(_, section)| name.eq_ignore_ascii_case(section.as_bytes()));
    match namesakes.max_by_key(|(home, _)| *home == file).filter(|_| !name.is_empty()) {
        Some((home, section)) if home == file => {
            format!("LSF's section {section} is not supported by Muster")
        }
        Some((home, section)) => format!("the section {section} belongs in {home}"),
        None => {
            let own = all().filter(|(home, _)| *home == file).map(|(_, section)| section);
            format!(
                "unknown section {}{}",
                excerpt(name),
                report.speller.suggest(&name.to_str_lossy(), own)
            )
        }
    }
}

impl Section {
    /// Whether it holds no more than a table's header.
    fn is_empty(&self) -> bool {
        self.body.len() <= 1 && !self.body.iter().any(|line| line.text.contains(&b'='))
    }
}

fn group(lines: Vec<Line>, report: &mut Report) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut open: Option<Section> = None;
    for line in lines {
        if let Some(name) = after("Begin", &line) {
            if open.is_some() {
                report.warn(&line.place, "the section before this one has no End");
            }
            let section = Section { place: line.place.clone(), name: name.into(), body: vec![] };
            sections.extend(open.replace(section));
        } else if let Some(name) = after("End", &line)
            && let Some(section) = open.take()
        {
            if !name.eq_ignore_ascii_case(&section.name) {
                let name = excerpt(&section.name);
                report.warn(&line.place, format_args!("End does not name its section, {name}"));
            }
            sections.push(section);
        } else if let Some(section) = &mut open {
            section.body.push(line);
        } else {
            let text = excerpt(&line.text);
            report.warn(&line.place, format_args!("{text} is outside any section; ignored"));
        }
    }
    // The file may have been cut short, and what is lost may have been a restriction.
    if let Some(section) = &open {
        report.error(&section.place, "the file ends before this section's End");
    }
    sections.extend(open);
    sections
}

/// What follows `keyword`, if the line is that and at most one more word.
pub fn after<'a>(keyword: &str, line: &'a Line) -> Option<&'a [u8]> {
    let (word, rest) = first_word(&line.text);
    let name = rest.trim_ascii();
    let matches = word.eq_ignore_ascii_case(keyword.as_bytes()) && first_word(name).1.is_empty();
    matches.then_some(name)
}
