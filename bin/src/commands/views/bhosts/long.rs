//! `bhosts -l`: all that the scheduler knows of one host.

use muster_messages::{HostView, LevelView};
use muster_model::{Resource, SizeUnit};

use super::Row;
use crate::commands::report::Report;
use crate::commands::views::levels;
use crate::commands::views::style::{Style, or_dash};

const HEADER: &str =
    "STATUS           CPUF  JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV DISPATCH_WINDOW";

const LABELS: [&str; 3] = ["              ", " Total        ", " Reserved     "];

pub fn add(report: &mut Report, host: &HostView, style: &Style) {
    let row = Row::new(host);
    let windows = or_dash(Some(&host.dispatch_windows).filter(|it| !it.is_empty()));
    let (status, user_slots, counts) = (row.status(true), or_dash(row.user_slots), row.counts());
    report.line(format!("HOST  {}", host.name));
    report.line(HEADER);
    report
        .line(format!("{status:14} {:6.2} {user_slots:>5}{counts} {windows:>6}", host.cpu_factor));
    report.line("");
    report.line(" CURRENT LOAD USED FOR SCHEDULING:");
    let in_gigabytes = Style { largest_unit: Some(SizeUnit::Giga), ..Style::new(Some(style.unit)) };
    add_load(report, &host.levels, &in_gigabytes);
    report.line("");
    report.line(" LOAD THRESHOLD USED FOR SCHEDULING:");
    levels::add_thresholds(report, &host.thresholds, style);
    if let Some(hardware) = host.hardware.as_ref().filter(|it| !it.containment.is_empty()) {
        report.line("");
        report.line(format!(" CONTAINMENT: {}", hardware.containment));
    }
    if !host.locks.is_empty() || !host.troubles.is_empty() {
        report.line("");
    }
    for trouble in &host.troubles {
        report.line(format!(" CLOSED ITSELF: {trouble}"));
    }
    for lock in &host.locks {
        report.setting(" ADMIN ACTION COMMENT", style.note("Host closed", lock));
    }
}

fn add_load(report: &mut Report, levels: &[LevelView], style: &Style) {
    let column = |level: &LevelView| {
        let allotted = level.allotted.map(|it| style.amount(&level.resource, it));
        [level.resource.clone(), style.level(level), or_dash(allotted)]
    };
    let (built_in, own): (Vec<_>, Vec<_>) =
        levels.iter().partition(|level| Resource::built_in(&level.resource).is_some());
    let mut lines = LABELS.map(String::from);
    for level in built_in {
        let width = match level.resource.as_str() {
            "ls" => 4,
            "slots" => 6,
            _ => 5,
        };
        let cells = lines.iter_mut().zip(column(level));
        cells.for_each(|(line, cell)| *line += &format!(" {cell:>width$}"));
    }
    lines.iter().for_each(|line| report.line(line));
    levels::add_columns(report, LABELS, own.into_iter().map(column));
}
