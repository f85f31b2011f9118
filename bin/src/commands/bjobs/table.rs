//! The default table of `bjobs`, and its wide form.

use super::row::{Row, Style};
use crate::commands::format::keep_tail;
use crate::commands::report::Report;

/// Where the hosts stand, counted from the end of the ID.
const HOST_OFFSET: usize = 38;

pub fn header(style: &Style) -> String {
    let rest = "USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME";
    format!("{:1$} {rest}", "JOBID", style.id_width)
}

pub fn add_row(report: &mut Report, row: &Row, wide: bool) {
    let id = format!("{:<1$}", row.job.job, row.style.id_width);
    let (user, queue, from) = (&row.job.user, &row.job.queue, &row.job.from_host);
    let (state, name, hosts) = (row.state(), row.name(), row.hosts());
    let time = row.submit_time().unwrap_or_default();
    if wide {
        let hosts = if hosts.is_empty() { "-".into() } else { hosts.join(":") };
        report.line(format!(
            "{id} {user:7} {state:5} {queue:10} {from:11} {hosts:11} {name:10} {time}"
        ));
        return;
    }
    let (host, name) = (hosts.first().map_or("", String::as_str), keep_tail(&name, 10));
    report.line(format!(
        "{id} {user:7.7} {state:5} {queue:10.10} {from:11.11} {host:11.11} {name:10} {time}"
    ));
    for host in hosts.iter().skip(1) {
        report.line(format!("{:1$}{host:.11}", "", row.style.id_width + HOST_OFFSET));
    }
}
