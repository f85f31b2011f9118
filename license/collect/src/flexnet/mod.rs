//! Reads FlexNet's `lmstat -a`.

mod holder;
mod line;

use std::collections::BTreeMap;

use muster_ledger::{Licence, Status, UNCOUNTED};

use crate::CollectError;
use crate::text::{Answer, add, excerpt, listed, note_gap, warn};
use line::Line;

/// Reads what `lmstat -a` printed. Totals come from the headers, and the lines below them only say
/// whose the licences are.
///
/// The format has no end mark. Text that stops within a line is refused. Text that stops between
/// the lines of a licence has true totals, and gets a [gap](Status::gap).
pub fn read_lmstat(bytes: &[u8]) -> Result<Status, CollectError> {
    let answer = Answer::new(bytes);
    let mut reader = Reader::default();
    answer.lines().for_each(|text| reader.take(text));
    reader.finish(&answer)
}

#[derive(Default)]
struct Reader<'a> {
    status: Status,
    /// The server whose report this is.
    server: String,
    /// A failure to connect that nothing has made good, as another member of a triad does.
    outage: Option<&'a str>,
    is_vendor_down: bool,
    section: Option<(&'a str, Licence)>,
    /// The sections that are complete, by server and name.
    sections: BTreeMap<(String, &'a str), Vec<Licence>>,
    previous: Previous,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Previous {
    #[default]
    Understood,
    Header,
    Unknown,
}

impl<'a> Reader<'a> {
    fn take(&mut self, text: &'a str) {
        // A line break in a user's name leaves a scrap of a line, and then whatever the user likes.
        let follows_scrap = self.previous == Previous::Unknown && self.section.is_some();
        self.previous = Previous::Understood;
        match (Line::read(text), &mut self.section) {
            (Line::Checkout(checkout), Some((_, licence))) => licence.checkouts.push(checkout),
            (Line::Reservation(tokens), Some((_, licence))) => licence.reserved += tokens,
            (Line::Filler, _) => {}
            (Line::Unknown | Line::Checkout(_) | Line::Reservation(_), _) => self.skip(text),
            (Line::Header(..) | Line::BadHeader | Line::Report(_), _) if follows_scrap => {
                note_gap(&mut self.status, text);
                self.skip(text);
            }
            (Line::Header(name, licence), _) => {
                self.close_section();
                self.outage = None;
                self.section = Some((name, licence));
                self.previous = Previous::Header;
            }
            (Line::BadHeader, _) => {
                self.close_section();
                note_gap(&mut self.status, text);
                self.skip(text);
            }
            (Line::Report(server), _) => {
                self.close_report();
                self.server = server.to_lowercase();
            }
            (Line::VendorDown, _) => {
                self.is_vendor_down = true;
                note_gap(&mut self.status, text);
            }
            (Line::Outage, _) => self.outage = self.outage.or(Some(text)),
        }
    }

    fn skip(&mut self, text: &str) {
        self.previous = Previous::Unknown;
        warn(&mut self.status, text);
    }

    fn close_section(&mut self) {
        let Some((name, mut licence)) = self.section.take() else { return };
        if licence.issued == UNCOUNTED {
            licence.in_use = licence.in_use.max(listed(&licence));
        }
        // A server that is named twice, or that has two files, repeats itself.
        let earlier = self.sections.entry((self.server.clone(), name)).or_default();
        if earlier.last() != Some(&licence) {
            earlier.push(licence);
        }
    }

    fn close_report(&mut self) {
        self.close_section();
        if let Some(outage) = self.outage.take() {
            note_gap(&mut self.status, outage);
        }
    }

    fn finish(mut self, answer: &Answer) -> Result<Status, CollectError> {
        if self.section.is_none() && self.sections.is_empty() && !self.is_vendor_down {
            let unreachable = |outage| CollectError::Unreachable(excerpt(outage));
            return Err(self.outage.map_or_else(|| answer.no_status(), unreachable));
        }
        let unfinished = self.section.as_ref().filter(|(_, it)| listed(it) < it.in_use);
        let is_whole = match self.previous {
            Previous::Header => true,
            Previous::Understood => unfinished.is_none(),
            Previous::Unknown => false,
        };
        if answer.breaks_off() && !is_whole {
            return Err(answer.cut_off());
        }
        if let Some((name, _)) = unfinished.filter(|_| !answer.ends_blank()) {
            note_gap(&mut self.status, &format!("the answer ends among the users of {name}"));
        }
        self.close_report();
        for ((_, name), pools) in self.sections {
            pools.into_iter().for_each(|pool| add(&mut self.status, name, pool));
        }
        Ok(self.status)
    }
}
