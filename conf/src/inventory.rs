//! Lists what a site's files use, and what Muster does with each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use muster_model::ClusterConfig;

use crate::homes::Homes;
use crate::problem::{Place, Report};
use crate::read::site_indices;
use crate::sources::Sources;
use crate::support::{Scope, Support, Term, Vocabulary};
use crate::syntax::directives::Expander;
use crate::syntax::lines::Line;
use crate::syntax::record::{Record, assignment};
use crate::syntax::sections::{after, is_header};
use crate::syntax::table::headings;

/// A keyword, a column or an unsupported section, where a file first uses it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Keyword {
    /// The file.
    pub file: PathBuf,
    /// The first line that has it, in this kind of section.
    pub line: usize,
    /// The kind of section that it is in. `None` in `lsf.conf`, and for a whole section.
    pub section: Option<&'static str>,
    /// A keyword is in upper case, unless it is a resource. A section is as it is written.
    pub name: String,
    /// What Muster does with it.
    pub treatment: Treatment,
}

/// What Muster does with a [`Keyword`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Treatment {
    /// It takes effect.
    Honoured,
    /// It tunes something that Muster does not have, or asks for what Muster always does.
    Needless,
    /// It is unknown or has no effect, or some value of it in this file asks for what has none.
    Unsupported,
}

pub struct Inventory<'a> {
    /// From a reading of the same files.
    report: &'a Report,
    homes: &'a Homes,
    site_indices: BTreeSet<String>,
    found: BTreeMap<(PathBuf, Option<&'static str>, String), (usize, Treatment)>,
}

impl<'a> Inventory<'a> {
    pub fn new(cluster: &ClusterConfig, homes: &'a Homes, report: &'a Report) -> Self {
        Self { report, homes, site_indices: site_indices(cluster), found: BTreeMap::new() }
    }

    pub fn add_lsf_conf(&mut self, record: &Record) {
        for setting in record.settings() {
            self.add(&setting.place, "", setting.term.clone());
        }
    }

    /// Adds every branch of a file of some `kind`, and gives `sources` back.
    pub fn add_file(&mut self, kind: &str, path: &Path, sources: Sources) -> Sources {
        let mut expander = Expander::new(sources, self.homes, None);
        let lines = expander.expand(path, &mut Report::default());
        // An `End` is no boundary here, since each of several branches may have one.
        for section in lines.chunk_by(|_, line| after("Begin", line).is_none()) {
            let Some(name) = after("Begin", &section[0]) else { continue };
            let body: Vec<_> =
                section[1..].iter().filter(|it| after("End", it).is_none()).collect();
            match Scope::find(kind, name) {
                Some(scope) => self.add_section(scope, &body),
                None if body.len() <= 1 && !body.iter().any(|it| it.text.contains(&b'=')) => {}
                None => {
                    let term =
                        Term { name: name.to_str_lossy().into(), support: None, is_index: false };
                    self.add(&section[0].place, "", term);
                }
            }
        }
        expander.sources
    }

    pub fn into_keywords(self) -> Vec<Keyword> {
        let keyword = |((file, section, name), (line, treatment))| Keyword {
            file,
            line,
            section,
            name,
            treatment,
        };
        let mut keywords: Vec<_> = self.found.into_iter().map(keyword).collect();
        keywords.sort();
        keywords
    }

    fn add_section(&mut self, scope: &'static Scope, body: &[&Line]) {
        let header = body.first().filter(|first| is_header(scope, first));
        let first_column = header.map(|header| headings(header).into_iter().next());
        for line in body {
            let words = match (&first_column, assignment(&line.text)) {
                (None, Some((keyword, _))) => vec![keyword.to_owned()],
                // Each branch may have a header of its own.
                (Some(first), _) => Some(headings(line))
                    .filter(|it| it.first() == first.as_ref())
                    .unwrap_or_default(),
                (None, None) => Vec::new(),
            };
            for word in words {
                let term = Vocabulary { scope, site_indices: &self.site_indices }.term(&word);
                self.add(&line.place, scope.section, term);
            }
        }
    }

    fn add(&mut self, place: &Place, section: &'static str, term: Term) {
        let treatment = match term.support {
            None | Some(Support::Unsupported) => Treatment::Unsupported,
            Some(_) if self.report.is_unsupported(place, section, &term.name) => {
                Treatment::Unsupported
            }
            Some(Support::Needless | Support::Only(_)) => Treatment::Needless,
            Some(Support::Honoured | Support::Guard) => Treatment::Honoured,
        };
        let key = (place.file.to_path_buf(), Some(section).filter(|it| !it.is_empty()), term.name);
        self.found.entry(key).or_insert((place.line.unwrap_or(1), treatment));
    }
}
