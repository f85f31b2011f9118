//! What the long forms of a queue and of an application have in common.

use muster_messages::immunity_view::Stretch;
use muster_messages::immunity_view::stretch::Length;
use muster_messages::job_limits_view::Tasks;
use muster_messages::{ImmunityView, JobLimitsView};
use muster_model::Size;

use super::style::plain;
use crate::commands::format::sizes;
use crate::commands::report::Report;

/// Each block that has a limit, after a blank line.
pub fn add(report: &mut Report, limits: &JobLimitsView) {
    let run = |seconds| ("RUNLIMIT", format!("{} of {}", minutes(seconds), limits.timing_host));
    let memory = |bytes| ("MEMLIMIT", format!("{:>8}", sizes::limit(Size(bytes))));
    let defaults = [limits.default_run_seconds.map(run), limits.default_memory_bytes.map(memory)];
    let maxima = [
        limits.max_run_seconds.map(run),
        limits.tasks.map(|limit| ("TASKLIMIT", tasks(limit))),
        limits.max_memory_bytes.map(memory),
    ];
    for (title, block) in [("DEFAULT LIMITS:", &defaults[..]), ("MAXIMUM LIMITS:", &maxima)] {
        for (position, (keyword, value)) in block.iter().flatten().enumerate() {
            report.line("");
            if position == 0 {
                report.line(title);
            }
            report.line(format!(" {keyword}"));
            report.line(format!(" {value}"));
        }
    }
}

pub fn add_immunity(report: &mut Report, immunity: Option<ImmunityView>) {
    let stretch = |stretch: Option<Stretch>| match stretch.and_then(|it| it.length) {
        Some(Length::Seconds(seconds)) => format!("{} min", plain(seconds as f64 / 60.0)),
        Some(Length::Percent(percent)) => format!("{percent}%"),
        None => String::new(),
    };
    let ImmunityView { after_preemptions, after_running, before_end } =
        immunity.unwrap_or_default();
    report
        .setting("MAX_JOB_PREEMPT", after_preemptions.map(|it| it.to_string()).unwrap_or_default());
    report.setting("NO_PREEMPT_RUN_TIME", stretch(after_running));
    report.setting("NO_PREEMPT_FINISH_TIME", stretch(before_end));
}

pub fn minutes(seconds: u64) -> String {
    format!("{:.1} min", seconds as f64 / 60.0)
}

/// The maximum alone, if the other two say nothing.
fn tasks(Tasks { minimum, default, maximum }: Tasks) -> String {
    if default <= 1 { maximum.to_string() } else { format!("{minimum} {default} {maximum}") }
}
