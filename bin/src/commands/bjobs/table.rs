//! The default table of `bjobs`, and its two wide forms.

use muster_model::{Size, SizeUnit};

use crate::commands::clock;
use crate::commands::format::keep_tail;
use crate::commands::listing::{Row, Style};
use crate::commands::report::Report;

/// Where the hosts stand, counted from the end of the ID.
const HOST_OFFSET: usize = 38;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Narrow,
    /// `-w`.
    Wide,
    /// `-W`.
    Usage,
    /// `-fwd`.
    Forwarded,
}

impl Table {
    pub fn header(self, style: &Style) -> String {
        let rest = "USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME";
        let forwarded = "USER    STAT  QUEUE      EXEC_HOST   JOB_NAME   CLUSTER    FORWARD_TIME";
        let rest = if self == Self::Forwarded { forwarded } else { rest };
        let usage = "  PROJ_NAME CPU_USED MEM SWAP PIDS START_TIME FINISH_TIME";
        let usage = if self == Self::Usage { usage } else { "" };
        format!("{:1$} {rest}{usage}", "JOBID", style.id_width)
    }

    pub fn add_row(self, report: &mut Report, row: &Row) {
        let id = format!("{:<1$}", row.job.job, row.style.id_width);
        let (user, queue, from) = (&row.job.user, &row.job.queue, &row.job.from_host);
        let (state, name, hosts) = (row.state(), row.name(), row.hosts());
        if let Some(handoff) = row.element.handoff.as_ref().filter(|_| self == Self::Forwarded) {
            let (hosts, cluster) = (or_dash(hosts.join(":")), &handoff.cluster);
            let time = or_dash(handoff.time.map(|time| row.style.time(time)).unwrap_or_default());
            return report.line(format!(
                "{id} {user:7} {state:5} {queue:10} {hosts:11} {name:10} {cluster:10} {time}"
            ));
        }
        let end =
            if self == Self::Usage { usage(row) } else { row.style.time(row.job.submit_time) };
        if self != Self::Narrow {
            let hosts = or_dash(hosts.join(":"));
            let from =
                row.job.home.as_ref().map_or(from.clone(), |home| format!("{from}:{}", home.job));
            return report.line(format!(
                "{id} {user:7} {state:5} {queue:10} {from:11} {hosts:11} {name:10} {end}"
            ));
        }
        let (host, name) = (hosts.first().map_or("", String::as_str), keep_tail(&name, 10));
        report.line(format!(
            "{id} {user:7.7} {state:5} {queue:10.10} {from:11.11} {host:11.11} {name:10} {end}"
        ));
        for host in hosts.iter().skip(1) {
            report.line(format!("{:1$}{host:.11}", "", row.style.id_width + HOST_OFFSET));
        }
    }
}

/// The columns of `-W`, from the time of submission on. Each is one word.
fn usage(row: &Row) -> String {
    let time = |time| clock::show(time, "%m/%d-%H:%M:%S", &row.style.views.zone);
    let [submitted, started, finished] =
        [Some(row.job.submit_time), row.element.start_time, row.element.finish_time]
            .map(|moment| moment.map_or("-".into(), time));
    let unit = row.style.size_unit.unwrap_or(SizeUnit::Kilo);
    let [memory, swap] = [row.memory_bytes(), row.swap_bytes()]
        .map(|bytes| Size(bytes.unwrap_or_default()).count(unit));
    let (seconds, hundredths) = (row.cpu_milliseconds() / 1000, row.cpu_milliseconds() / 10 % 100);
    let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let (project, pids) = (&row.job.project, or_dash(row.pids(",")));
    format!(
        "{submitted} {project:10} {hours:03}:{minutes:02}:{seconds:02}.{hundredths:02} \
         {memory:<6.0} {swap:<6.0} {pids} {started} {finished}"
    )
}

fn or_dash(text: String) -> String {
    if text.is_empty() { "-".into() } else { text }
}
