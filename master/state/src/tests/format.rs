//! Pins format 1. Once a format is released, its golden files are never written again.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::BString;
use muster_model::requirement::{Defaults, Per, Requirement};
use muster_model::testing::{named, spec};
use muster_model::{
    Demand, JobSpec, Limits, MemoryLimit, OutputFile, Size, SizeUnit, Slots, SourceFile,
};

use super::{after, clean, journal, on};
use crate::store::{FormatError, Loader, decode, encode};
use crate::testing::{TERM, TestState, element};
use crate::{Command, Control, Entry, State};

const GOLDEN_LOG: &[u8] = include_bytes!("../../golden/format-1/log");
const GOLDEN_RECORDS: &[u8] = include_bytes!("../../golden/format-1/records");

fn elaborate_job() -> JobSpec {
    let text = "select[(mem/2>1 || !(hname==a)) && type==x] rusage[mem=1] span[ptile=1]";
    let defaults = Defaults { unit: SizeUnit::Mega, per: Per::Host, local_type: "x" };
    let Requirement { select, memory, span } =
        Requirement::parse(&[text.into()], defaults).unwrap();
    let mut job = spec("array[1-7:2]%2");
    job.demand = Demand { select, memory, span: span.unwrap(), ..Demand::slots(Slots(2)) };
    let memory = Some(MemoryLimit { size: Size(9), kills: true });
    job.limits = Limits { run: Some(Duration::from_secs(60)), memory };
    job.program.output = Some(OutputFile { path: b"out\xff".into(), overwrite: true });
    job
}

/// Uses every kind of entry, and leaves every kind of record.
fn story() -> TestState {
    let mut test = TestState::with_hosts(&[("a", 4), ("b", 4), ("c", 1)]);
    let mut configuration = (**test.state.configuration().unwrap()).clone();
    configuration.sources.push(SourceFile { path: "/lsf.conf".into(), text: "A=1".into() });
    let (replaces, by) = (test.state.config_version(), Some(named("root")));
    test.apply(Command::Configure { replaces, by, configuration: configuration.into() });

    let (array, short) = (test.submit(elaborate_job()), test.submit(spec("short")));
    test.submit(after(array));
    let mut placements = Vec::from([1, 3].map(|it| on(element(array, it), &[("a", 1), ("b", 1)])));
    placements.push(on(element(short, 0), &[("c", 1)]));
    test.start(placements);
    test.exit(element(array, 1), 3);
    let signal = Control::Signal { name: named("USR1"), ends_waiting: false };
    for (control, index) in
        [(signal, 3), (Control::Kill, 3), (Control::Kill, 5), (Control::Resume, 7)]
    {
        test.control("ann", control, element(array, index));
    }
    let request = test.request("root");
    test.apply(Command::Revoke { request, host: named("c") });
    test.apply(clean(&[short]));
    test
}

#[test]
fn the_golden_log_and_the_golden_records_give_the_same_state_as_today() {
    let today = story();
    let mut replayed = State::default();
    for entry in decode::<Vec<Entry>>(GOLDEN_LOG).unwrap() {
        replayed.apply(TERM, entry);
    }
    assert_eq!(replayed, today.state);

    let mut stored = TestState::default();
    let records: BTreeMap<BString, BString> = decode(GOLDEN_RECORDS).unwrap();
    stored.records = records.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    assert_eq!(stored.reloaded(), today.state);
    assert_eq!(journal(&stored), journal(&today));
    assert!(stored.records.keys().eq(today.records.keys()));
}

#[test]
fn a_later_format_or_an_unknown_field_is_refused() {
    let later = encode(&serde_json::json!({"Format": 2}));
    assert!(matches!(Loader::default().add(&later), Err(FormatError::Version(2))));

    let mut entry = serde_json::to_value(story().log.last().unwrap()).unwrap();
    assert!(decode::<Entry>(&encode(&entry)).is_ok());
    entry["command"]["Tidy"]["novelty"] = true.into();
    assert!(matches!(decode::<Entry>(&encode(&entry)), Err(FormatError::Unreadable(_))));
}
