//! How the views write numbers, sizes and times.

use std::cell::LazyCell;

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use muster_messages::{NoteView, WorkView};
use muster_model::{Size, SizeUnit};

use crate::commands::format::sizes;

/// What parts the long forms of two queues or applications.
pub const RULE: [&str; 3] =
    ["", "-------------------------------------------------------------------------------", ""];

/// What depends on the site and on the reader.
pub struct Style {
    /// No size is shown in a smaller unit.
    pub unit: SizeUnit,
    /// Finding it reads files, which most views have no need of.
    pub zone: LazyCell<TimeZone>,
}

impl Style {
    pub fn new(unit: Option<SizeUnit>) -> Self {
        let unit = unit.map_or(SizeUnit::Mega, |unit| unit.max(SizeUnit::Mega));
        Self { unit, zone: LazyCell::new(TimeZone::system) }
    }

    /// `512M`, `15.4G` or `127G`. It rounds down, so that it shows no more than there is.
    pub fn size(&self, bytes: f64) -> String {
        let size = Size(bytes as u64);
        let unit = sizes::fitting_unit(size, self.unit);
        let count = size.count(unit);
        let steps = if unit > SizeUnit::Mega && count < 100.0 { 10.0 } else { 1.0 };
        format!("{}{}", (count * steps).floor() / steps, unit.letter())
    }

    /// `Mon Oct  8 17:07:54`.
    pub fn time(&self, milliseconds: i64) -> String {
        let show = |time| self.zone.to_datetime(time).strftime("%a %b %e %H:%M:%S").to_string();
        Timestamp::from_millisecond(milliseconds).map_or_else(|_| "-".into(), show)
    }

    /// As in `Mon Oct  8 17:07:54: Host closed by administrator <ann>: "new disk"`.
    pub fn note(&self, deed: &str, note: &NoteView) -> String {
        let mut text = format!("{}: {deed} by administrator <{}>", self.time(note.time), note.by);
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

/// `NJOBS`, `PEND`, `RUN` and `SSUSP`. LSF counts a held job as pending.
pub fn slot_counts(work: Option<WorkView>) -> [u64; 4] {
    let work = work.unwrap_or_default();
    let pending = work.pending_slots.saturating_add(work.held_slots);
    let started = work.running_slots.saturating_add(work.suspended_slots);
    [pending.saturating_add(started), pending, work.running_slots, work.suspended_slots]
}
