//! Groups lines into `Begin` ... `End` sections.

use super::lines::{Line, first_word};
use super::record::Record;
use super::table;
use crate::problem::{Place, Report, excerpt};
use crate::support::Scope;

/// The sections of one file.
#[derive(Default)]
pub struct Sections {
    known: Vec<(&'static Scope, Section)>,
    /// The file's first line that says something.
    pub start: Option<Place>,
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
                None => report.warn(
                    &section.place,
                    format_args!("section {} is not supported; ignored", excerpt(&section.name)),
                ),
            }
        }
        Self { known, start }
    }

    /// A record for each section of this kind, which has a `KEYWORD = value` on each line.
    pub fn records(&self, scope: &'static Scope, report: &mut Report) -> Vec<Record> {
        let record =
            |section: &Section| Record::parse(scope, &section.place, &section.body, report);
        self.of(scope).map(record).collect()
    }

    /// A record for each row in the sections of this kind, which are tables with a column `key`.
    pub fn rows(&self, scope: &'static Scope, key: &str, report: &mut Report) -> Vec<Record> {
        self.of(scope).flat_map(|section| table::rows(scope, key, &section.body, report)).collect()
    }

    fn of(&self, scope: &'static Scope) -> impl Iterator<Item = &Section> {
        let same = self.known.iter().filter(move |(kind, _)| kind.section == scope.section);
        same.map(|(_, section)| section)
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
fn after<'a>(keyword: &str, line: &'a Line) -> Option<&'a [u8]> {
    let (word, rest) = first_word(&line.text);
    let name = rest.trim_ascii();
    let matches = word.eq_ignore_ascii_case(keyword.as_bytes()) && first_word(name).1.is_empty();
    matches.then_some(name)
}
