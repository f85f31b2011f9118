//! The fields of `bjobs -o`.

use bstr::ByteSlice;
use muster_messages::OutputFile;
use muster_model::{Size, SizeUnit};

use self::Source::{Absent, Limit, Text, Used};
use super::row::Row;
use crate::commands::format::{Column, Field, field, sizes};

/// Where a field's value comes from.
pub enum Source {
    Text(fn(&Row) -> Option<String>),
    /// Bytes of memory that the job used.
    Used(fn(&Row) -> Option<u64>),
    /// Bytes of memory that the job may use.
    Limit(fn(&Row) -> Option<u64>),
    /// No job in Muster has one, so it is truly empty.
    Absent,
}

pub fn value(column: &Column<Source>, row: &Row) -> Option<String> {
    let smallest = row.style.size_unit.map_or(SizeUnit::Mega, |unit| unit.max(SizeUnit::Mega));
    match column.field.source {
        Text(text) => text(row),
        Used(used) => Some(column.size(Size(used(row)?), |size| sizes::usage(size, smallest))),
        Limit(limit) => Some(column.size(Size(limit(row)?), sizes::limit)),
        Absent => None,
    }
}

fn shown(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

fn unless_zero(number: u64) -> Option<String> {
    (number > 0).then(|| number.to_string())
}

fn path(file: Option<&OutputFile>) -> Option<String> {
    shown(file?.path.as_bstr())
}

fn cpu_used(row: &Row) -> Option<String> {
    Some(format!("{:.1} second(s)", row.final_usage()?.cpu_milliseconds as f64 / 1000.0))
}

pub const FIELDS: &[Field<Source>] = &[
    field("jobid/id", 7, Text(|row| shown(row.job.job))),
    field("jobindex", 8, Text(|row| shown(row.element.index))),
    field("stat", 5, Text(|row| shown(row.state()))),
    field("user", 7, Text(|row| shown(&row.job.user))),
    field("user_group/ugroup", 15, Text(|row| shown(&row.job.group))),
    field("queue", 10, Text(|row| shown(&row.job.queue))),
    field("job_name/name", 10, Text(|row| Some(row.name()))).keeping_tail(),
    field("job_description/description", 17, Absent),
    field("proj_name/proj/project", 11, Text(|row| shown(&row.job.project))),
    field("application/app", 13, Text(|row| shown(&row.job.application))),
    field("service_class/sla", 13, Text(|row| shown(&row.job.service_class))),
    field("job_group/group", 10, Absent),
    field("job_priority/priority", 12, Text(|row| unless_zero(row.job.standing?.priority))),
    field("rsvid", 40, Text(|row| shown(&row.job.reservation))),
    field("esub", 20, Absent),
    field("kill_reason", 50, Absent),
    field("suspend_reason", 50, Text(|row| shown(row.suspending_reason()?))),
    field("resume_reason", 50, Absent),
    field("kill_issue_host", 50, Absent),
    field("suspend_issue_host", 50, Absent),
    field("resume_issue_host", 50, Absent),
    field("dependency", 15, Text(|row| shown(&row.job.dependency))),
    field("pend_reason", 11, Text(|row| row.pending_reasons().next())),
    field("charged_saap/saap", 50, Text(|row| shown(&row.job.account))),
    field("command/cmd", 15, Text(|row| shown(row.job.command.as_bstr()))),
    field("pre_exec_command/pre_cmd", 16, Absent),
    field("post_exec_command/post_cmd", 17, Absent),
    field("resize_notification_command/resize_cmd", 27, Absent),
    field("pids", 20, Absent),
    field("exit_code", 10, Text(|row| unless_zero(row.element.exit_code?.into()))),
    field("exit_reason", 50, Text(|row| shown(&row.element.exit_reason))),
    field("interactive", 11, Text(|_| shown("N"))),
    field("from_host", 11, Text(|row| shown(&row.job.from_host))),
    field("first_host", 11, Text(|row| shown(row.first_host()?))),
    field("exec_host", 11, Text(|row| Some(row.hosts().join(":")))),
    field("nexec_host", 10, Text(|row| unless_zero(row.element.hosts.len() as u64))),
    field("ask_hosts", 30, Text(|row| shown(&row.job.asked_hosts))),
    field("alloc_slot", 20, Text(|row| Some(row.hosts().join(":")))),
    field("nalloc_slot", 10, Text(|row| shown(row.slots()))),
    field("host_file", 10, Absent),
    field("exclusive", 13, Text(|row| shown(if row.job.exclusive { "Y" } else { "N" }))),
    field("nreq_slot", 10, Text(|row| shown(row.job.min_slots))),
    field("submit_time", 15, Text(|row| row.submit_time())),
    field("start_time", 15, Text(|row| row.start_time())),
    field("estimated_start_time/estart_time", 20, Absent),
    field("specified_start_time/sstart_time", 20, Absent),
    field("specified_terminate_time/sterminate_time", 24, Absent),
    field("time_left", 11, Text(|row| row.time_left())),
    field("finish_time", 16, Text(|row| row.finish_time())),
    field(
        "estimated_run_time/ertime",
        20,
        Text(|row| Some(format!("{} second(s)", row.job.estimate_seconds?))),
    ),
    field("ru_utime", 12, Absent),
    field("ru_stime", 12, Absent),
    field("%complete", 11, Text(|row| row.percent_complete())),
    field("warning_action/warn_act", 15, Absent),
    field("action_warning_time/warn_time", 19, Absent),
    field("pendstate", 9, Absent),
    field("pend_time", 12, Text(|row| shown(row.pending_seconds()))),
    field("ependtime", 12, Absent),
    field("ipendtime", 12, Absent),
    field("cpu_used", 10, Text(cpu_used)),
    field("run_time", 15, Text(|row| Some(format!("{} second(s)", row.run_seconds())))),
    field("idle_factor", 11, Absent),
    field("exception_status/except_stat", 16, Absent),
    field("slots", 5, Text(|row| unless_zero(row.slots()))),
    field("mem", 10, Absent),
    field("max_mem", 10, Used(|row| Some(row.final_usage()?.peak_memory_bytes))).with_unit(),
    field("avg_mem", 10, Absent),
    field("memlimit", 10, Limit(|row| row.job.memory_limit_bytes)).with_unit(),
    field("swap", 10, Absent),
    field("swaplimit", 10, Absent),
    field("gpu_num/gnum", 10, Absent),
    field("gpu_mode/gmode", 20, Absent),
    field("j_exclusive/j_excl", 15, Absent),
    field("gpu_alloc/galloc", 30, Absent),
    field("nthreads", 10, Absent),
    field("hrusage", 50, Absent),
    field("min_req_proc", 12, Text(|row| shown(row.job.min_slots))),
    field("max_req_proc", 12, Text(|row| shown(row.job.max_slots))),
    field("effective_resreq/eresreq", 17, Absent),
    field("combined_resreq/cresreq", 20, Absent),
    field("network_req", 15, Absent),
    field("filelimit", 10, Absent),
    field("corelimit", 10, Absent),
    field("stacklimit", 10, Absent),
    field("processlimit", 12, Absent),
    field("runtimelimit", 12, Text(|row| row.run_limit())),
    field("plimit", 10, Absent),
    field("eplimit", 10, Absent),
    field("input_file", 10, Absent),
    field("output_file", 11, Text(|row| path(row.job.files.as_ref()?.output.as_ref()))),
    field("error_file", 10, Text(|row| path(row.job.files.as_ref()?.error.as_ref()))),
    field("output_dir", 15, Absent),
    field("sub_cwd", 10, Text(|row| row.submit_directory())),
    field("exec_home", 10, Absent),
    field("exec_cwd", 10, Absent),
    field("licproject", 20, Absent),
    field("forward_cluster/fwd_cluster", 15, Absent),
    field("forward_time/fwd_time", 15, Absent),
    field("srcjobid", 8, Absent),
    field("dstjobid", 8, Absent),
    field("source_cluster/srcluster", 15, Absent),
    field("cpu_peak", 10, Absent),
    field("cpu_efficiency", 10, Absent),
    field("mem_efficiency", 10, Absent),
];
