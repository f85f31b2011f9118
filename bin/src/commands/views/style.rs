//! How the views write numbers, sizes and times.

use std::cell::LazyCell;

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use muster_messages::{NoteView, WorkView};
use muster_model::{Size, SizeUnit};

use crate::commands::clock;
use crate::commands::format::sizes;

/// What parts the long forms of two queues or applications.
pub const RULE: [&str; 3] =
    ["", "-------------------------------------------------------------------------------", ""];

/// What depends on the site and on the reader.
pub struct Style {
    /// No size is shown in a smaller unit.
    pub unit: SizeUnit,
    /// Nor in a larger one, unless `unit` is.
    pub largest_unit: Option<SizeUnit>,
    /// Finding it reads files, which most views have no need of.
    pub zone: LazyCell<TimeZone>,
}

impl Style {
    pub fn new(unit: Option<SizeUnit>) -> Self {
        let unit = unit.map_or(SizeUnit::Mega, |unit| unit.max(SizeUnit::Mega));
        Self { unit, largest_unit: None, zone: LazyCell::new(clock::zone) }
    }

    /// `512M`, `15.4G` or `127G`. It rounds down, so that it shows no more than there is.
    pub fn size(&self, bytes: f64) -> String {
        let size = Size(bytes as u64);
        let unit = sizes::fitting_unit(size, self.unit);
        let unit = self.largest_unit.map_or(unit, |largest| unit.min(largest.max(self.unit)));
        let count = size.count(unit);
        let steps = if unit > SizeUnit::Mega && count < 100.0 { 10.0 } else { 1.0 };
        format!("{}{}", (count * steps).floor() / steps, unit.letter())
    }

    /// `Mon Oct  8 17:07:54`.
    pub fn time(&self, milliseconds: i64) -> String {
        let show = |time| self.zone.to_datetime(time).strftime("%a %b %e %H:%M:%S").to_string();
        Timestamp::from_millisecond(milliseconds).map_or_else(|_| "-".into(), show)
    }

    /// As in `Mon Oct  8 17:07:54: Host closed by administrator <ann>: "new disk"`. A note
    /// with no user is that of a host which has closed itself.
    pub fn note(&self, deed: &str, note: &NoteView) -> String {
        let mut text = match note.by.as_str() {
            "" => format!("{}: {deed} itself", self.time(note.time)),
            user => format!("{}: {deed} by administrator <{user}>", self.time(note.time)),
        };
        if !note.lock.is_empty() {
            text += &format!(", lock <{}>", note.lock);
        }
        if !note.comment.is_empty() {
            text += &format!(": \"{}\"", note.comment);
        }
        text
    }
}

/// The value, or `-`.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// With no more decimals than it needs, and at most three.
pub fn plain(number: f64) -> String {
    ((number * 1000.0).round() / 1000.0).to_string()
}

/// The same, with at least one decimal.
pub fn decimal(number: f64) -> String {
    let text = plain(number);
    if text.contains('.') { text } else { text + ".0" }
}

/// `text`, filled to `width`, and cut there unless the listing is wide.
pub fn fit(text: &str, width: usize, is_wide: bool) -> String {
    if is_wide { format!("{text:width$}") } else { format!("{text:width$.width$}") }
}

/// Each of `cells` after a blank, and flush right in `width`.
pub fn cells(width: usize, cells: impl IntoIterator<Item: ToString>) -> String {
    cells.into_iter().map(|cell| format!(" {:>width$}", cell.to_string())).collect()
}

/// The second line of the long form of a queue or an application.
pub fn description(text: &[u8], default_of: Option<&str>) -> String {
    let text = text.to_str_lossy();
    let own = if text.is_empty() { "No description provided." } else { &text };
    let remark = default_of.map(|kind| format!("  This is the default {kind}."));
    format!("  -- {own}{}", remark.unwrap_or_default())
}

/// Somebody's slots, as LSF counts them.
#[derive(Clone, Copy)]
pub struct Counts {
    /// Held jobs too.
    pub pending: u64,
    pub running: u64,
    /// `SSUSP`.
    pub suspended: u64,
    /// `USUSP`.
    pub stopped: u64,
}

impl Counts {
    pub fn of(work: Option<WorkView>) -> Self {
        let work = work.unwrap_or_default();
        Self {
            pending: work.pending_slots.saturating_add(work.held_slots),
            running: work.running_slots,
            suspended: work.suspended_slots,
            stopped: work.stopped_slots,
        }
    }

    /// `NJOBS`.
    pub fn all(self) -> u64 {
        self.pending.saturating_add(self.running).saturating_add(self.paused())
    }

    /// `SUSP`.
    pub fn paused(self) -> u64 {
        self.suspended.saturating_add(self.stopped)
    }

    /// `NJOBS`, `PEND`, `RUN` and `SUSP`.
    pub fn short(self) -> [u64; 4] {
        [self.all(), self.pending, self.running, self.paused()]
    }

    /// `NJOBS`, `PEND`, `RUN`, `SSUSP` and `USUSP`.
    pub fn long(self) -> [u64; 5] {
        [self.all(), self.pending, self.running, self.suspended, self.stopped]
    }
}
