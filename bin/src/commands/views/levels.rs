//! How the views write hosts' load, and the thresholds for it.

use muster_messages::level_view::Value;
use muster_messages::{LevelView, ThresholdView};
use muster_model::Resource;

use super::style::{Style, decimal, plain};
use crate::commands::report::Report;

const THRESHOLD_HEADER: &str =
    "           r15s   r1m  r15m   ut      pg    io   ls    it    tmp    swp    mem";

/// The width of each built-in index under that header, without the blank before it.
const THRESHOLD_WIDTHS: [usize; Resource::LOAD_INDICES] = [4, 5, 5, 5, 7, 5, 4, 5, 5, 6, 6];

/// A table of resources is continued below once it would pass this.
const LINE_WIDTH: usize = 80;

impl Style {
    /// A number of `resource`, as precise as LSF shows it.
    pub fn amount(&self, resource: &str, number: f64) -> String {
        let is_size = Resource::built_in(resource).is_some_and(|it| it.is_size());
        if is_size { self.size(number) } else { figure(resource, number) }
    }

    /// Its value, after a `*` if that passes a threshold.
    pub fn level(&self, level: &LevelView) -> String {
        let star = if level.passes_threshold { "*" } else { "" };
        match &level.value {
            Some(Value::Number(number)) => {
                format!("{star}{}", self.amount(&level.resource, *number))
            }
            Some(Value::Text(text)) => text.clone(),
            None => "-".into(),
        }
    }

    /// A number that somebody chose for `resource`, and so expects to see again.
    pub fn setting(&self, resource: &str, number: f64) -> String {
        use Resource::{DiskIo, Idle, Logins};
        match Resource::built_in(resource) {
            Some(resource) if resource.is_size() => self.size(number),
            Some(DiskIo | Logins | Idle) => plain(number),
            _ => decimal(number),
        }
    }
}

/// A number of a `resource` that is no size.
pub fn figure(resource: &str, number: f64) -> String {
    use Resource::{DiskIo, FreeSlots, Idle, Logins, Utilisation};
    match Resource::built_in(resource) {
        Some(Utilisation) => format!("{:.0}%", 100.0 * number),
        Some(DiskIo | Logins | Idle | FreeSlots) => format!("{number:.0}"),
        _ => format!("{number:.1}"),
    }
}

/// The `loadSched` and `loadStop` lines: for each built-in index, then for others that are set.
pub fn add_thresholds(report: &mut Report, thresholds: &[ThresholdView], style: &Style) {
    let pair = |threshold: Option<&ThresholdView>| {
        let shown =
            |it: &ThresholdView, level: Option<f64>| Some(style.setting(&it.resource, level?));
        let levels = threshold.map(|it| [shown(it, it.schedule), shown(it, it.stop)]);
        levels.unwrap_or_default().map(|level| level.unwrap_or_else(|| "- ".into()))
    };
    let mut lines = [" loadSched", " loadStop "].map(String::from);
    for ((_, name, _), width) in Resource::BUILT_IN.into_iter().zip(THRESHOLD_WIDTHS) {
        let cells = pair(thresholds.iter().find(|it| it.resource == name));
        lines.iter_mut().zip(cells).for_each(|(line, cell)| *line += &format!(" {cell:>width$}"));
    }
    report.line(THRESHOLD_HEADER);
    lines.iter().for_each(|line| report.line(line.trim_end()));

    let is_index = |name| Resource::built_in(name).is_some_and(|it| it.is_load_index());
    let others = thresholds.iter().filter(|it| !is_index(&it.resource)).map(|threshold| {
        let [schedule, stop] = pair(Some(threshold));
        [threshold.resource.clone(), schedule, stop]
    });
    add_columns(report, ["", " loadSched", " loadStop"], others);
}

/// Adds a blank line and as many `columns` as fit beside `labels`, until all are shown.
pub fn add_columns<const LINES: usize>(
    report: &mut Report,
    labels: [&str; LINES],
    columns: impl IntoIterator<Item = [String; LINES]>,
) {
    let margin = labels.iter().map(|label| label.len()).max().unwrap_or_default();
    let mut blocks: Vec<[String; LINES]> = Vec::new();
    for column in columns {
        let width = column.iter().map(|cell| cell.chars().count()).fold(7, usize::max);
        if blocks.last().is_none_or(|lines| lines[0].len() + width >= LINE_WIDTH) {
            blocks.push(labels.map(|label| format!("{label:margin$}")));
        }
        let lines = blocks.last_mut().into_iter().flatten();
        lines.zip(column).for_each(|(line, cell)| *line += &format!(" {cell:>width$}"));
    }
    for lines in blocks {
        report.line("");
        lines.iter().for_each(|line| report.line(line.trim_end()));
    }
}
