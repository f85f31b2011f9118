//! What the long forms of a queue and of an application have in common.

use bstr::ByteSlice;
use muster_messages::immunity_view::Stretch;
use muster_messages::immunity_view::stretch::Length;
use muster_messages::job_limits_view::Tasks;
use muster_messages::{HandlingView, ImmunityView, JobLimitsView, LimitAmount, UsageLimit};
use muster_model::Size;

use super::style::plain;
use crate::commands::format::sizes;
use crate::commands::report::Report;

/// Each block that has a limit, after a blank line.
pub fn add(report: &mut Report, limits: &JobLimitsView) {
    let host = &limits.timing_host;
    let defaults = block(
        host,
        limits.default_run_seconds,
        None,
        limits.default_memory_bytes,
        &limits.default_usage,
    );
    let maxima = block(
        host,
        limits.max_run_seconds,
        limits.tasks,
        limits.max_memory_bytes,
        &limits.max_usage,
    );
    for (title, block) in [("DEFAULT LIMITS:", defaults), ("MAXIMUM LIMITS:", maxima)] {
        for (position, (keyword, value)) in block.iter().enumerate() {
            report.line("");
            if position == 0 {
                report.line(title);
            }
            report.line(format!(" {keyword}"));
            report.line(format!(" {value}"));
        }
    }
}

/// The keyword and the value of each limit that is set, in LSF's order.
fn block(
    host: &str,
    run_seconds: Option<u64>,
    task_limit: Option<Tasks>,
    memory_bytes: Option<u64>,
    usage: &[LimitAmount],
) -> Vec<(&'static str, String)> {
    let time = |seconds| format!("{} of {host}", minutes(seconds));
    let size = |bytes| format!("{:>8}", sizes::limit(Size(bytes)));
    let count = |count: u64| format!("{count:>6}");
    let limits = [
        ("CPULIMIT", amount(usage, UsageLimit::Cpu).map(time)),
        ("RUNLIMIT", run_seconds.map(time)),
        ("TASKLIMIT", task_limit.map(tasks)),
        ("FILELIMIT", amount(usage, UsageLimit::File).map(size)),
        ("DATALIMIT", amount(usage, UsageLimit::Data).map(size)),
        ("STACKLIMIT", amount(usage, UsageLimit::Stack).map(size)),
        ("CORELIMIT", amount(usage, UsageLimit::Core).map(size)),
        ("MEMLIMIT", memory_bytes.map(size)),
        ("SWAPLIMIT", amount(usage, UsageLimit::Swap).map(size)),
        ("PROCESSLIMIT", amount(usage, UsageLimit::Processes).map(count)),
        ("THREADLIMIT", amount(usage, UsageLimit::Threads).map(count)),
    ];
    limits.into_iter().filter_map(|(keyword, value)| Some((keyword, value?))).collect()
}

pub fn amount(usage: &[LimitAmount], kind: UsageLimit) -> Option<u64> {
    usage.iter().find(|it| it.limit() == kind).map(|it| it.amount)
}

/// All but the job controls, which queues and applications write differently.
pub fn add_handling(report: &mut Report, handling: &HandlingView) {
    for setting in &handling.settings {
        report.setting(&setting.keyword, setting.value.to_str_lossy());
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
