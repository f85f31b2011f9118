//! The layout of each view.

mod chosen;
mod hosts;
mod licences;
mod policies;
mod queues;
mod why;

use std::cell::LazyCell;

use jiff::tz::TimeZone;
use muster_messages::{NoteView, WorkView};
use muster_model::SizeUnit;

use super::style::Style;
use crate::commands::Command;
use crate::commands::options::{Options, words};
use crate::commands::report::{Failure, Report};

const MEGA: f64 = 1024.0 * 1024.0;
const GIGA: f64 = 1024.0 * MEGA;

fn style() -> Style {
    Style { zone: LazyCell::new(|| TimeZone::UTC), ..Style::new(None) }
}

fn options(command: &Command, line: &[&str]) -> Options {
    command.syntax.parse(words(line)).unwrap()
}

/// What `show` prints. It must have no complaint.
fn printed(show: impl FnOnce(&mut Report)) -> String {
    let mut report = Report::default();
    show(&mut report);
    assert_eq!((report.stderr.as_str(), report.code), ("", 0));
    report.stdout
}

/// No two counts are alike.
fn work() -> Option<WorkView> {
    Some(WorkView {
        pending_slots: 8,
        held_slots: 2,
        running_slots: 4,
        suspended_slots: 1,
        earmarked_slots: 5,
        waiting_jobs: 3,
        ..Default::default()
    })
}

fn note(comment: &str, lock: &str) -> NoteView {
    NoteView { by: "boss".into(), time: 0, comment: comment.into(), lock: lock.into() }
}

fn texts(words: &str) -> Vec<String> {
    words.split_whitespace().map(Into::into).collect()
}

#[test]
fn a_size_has_a_decimal_only_while_it_is_small_and_never_rounds_up() {
    let sizes = [0.0, 512.9 * MEGA, 10.0 * GIGA, 15.49 * GIGA, 127.9 * GIGA, 1024.0 * GIGA];
    assert_eq!(sizes.map(|it| style().size(it)), ["0M", "512M", "10G", "15.4G", "127G", "1T"]);
    assert_eq!(Style::new(Some(SizeUnit::Giga)).size(512.0 * MEGA), "0.5G");
    assert_eq!(Style::new(Some(SizeUnit::Kilo)).size(0.0), "0M");
}

#[test]
fn an_option_takes_several_names_but_not_none() {
    let names = |line| super::names_after("u", &options(&super::bqueues::COMMAND, line));
    assert_eq!(names(&["-u", "ann bob", "-ucy"]), Ok(texts("ann bob cy")));
    assert_eq!(names(&["-u", " "]), Err(Failure::Usage("option requires an argument -- u".into())));
}
