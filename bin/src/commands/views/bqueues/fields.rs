//! The fields of `bqueues -o`.

use bstr::ByteSlice;
use muster_messages::{JobLimitsView, QueuePolicies, QueueView, UsageLimit};
use muster_model::Size;

use crate::commands::format::{field, sizes};
use crate::commands::views::chosen::{Cell, Fields, maybe, sized, text};
use crate::commands::views::job_limits;
use crate::commands::views::style::Counts;

pub static FIELDS: Fields<QueueView> = Fields {
    command: "bqueues",
    noun: "QUEUES",
    fields: &[
        field("queue_name/qname", 15, |it| text(&it.name)),
        field("description/desc", 50, |it| text(it.description.as_bstr())),
        // Each is its own title, since scripts look a record's keys up by what they asked for.
        field("prio", 10, |it| text(it.priority)),
        field("priority/pri", 10, |it| text(it.priority)),
        field("nice", 6, |it| text(it.nice)),
        field("status/stat", 12, |it| text(super::status(it, false))),
        field("max", 10, |it| maybe(it.max_slots)),
        field("jl_u/jlu", 10, |it| maybe(it.user_slots)),
        field("jl_p/jlp", 10, |it| maybe(it.processor_slots)),
        field("jl_h/jlh", 10, |it| maybe(it.host_slots)),
        field("njobs", 10, |it| text(Counts::of(it.work).all())),
        field("pend", 10, |it| text(Counts::of(it.work).pending)),
        field("run", 10, |it| text(Counts::of(it.work).running)),
        field("susp", 10, |it| text(Counts::of(it.work).paused())),
        field("ssusp", 10, |it| text(Counts::of(it.work).suspended)),
        field("ususp", 10, |it| text(Counts::of(it.work).stopped)),
        field("rsv", 10, |it| text(it.work.unwrap_or_default().earmarked_slots)),
        field("pjobs", 10, |it| text(it.work.unwrap_or_default().waiting_jobs)),
        field("users", 50, |it| policy(it, |policies| &policies.users)),
        field("hosts", 50, |it| policy(it, |policies| &policies.hosts)),
        field("res_req", 20, |it| policy(it, |policies| &policies.requirement)),
        field("max_runlimit/runlimit", 12, |it| minutes(limits(it).max_run_seconds)),
        field("default_runlimit/def_runlimit", 16, |it| minutes(limits(it).default_run_seconds)),
        field("max_cpulimit/cpulimit", 12, |it| minutes(maximum(it, UsageLimit::Cpu))),
        field("max_tasklimit/tasklimit", 13, |it| maybe(limits(it).tasks.map(|it| it.maximum))),
        field("max_processlimit/processlimit", 16, |it| maybe(maximum(it, UsageLimit::Processes))),
        field("max_threadlimit/threadlimit", 15, |it| maybe(maximum(it, UsageLimit::Threads))),
        sized("max_memlimit/memlimit", 12, |it| size(limits(it).max_memory_bytes)),
        sized("default_memlimit/def_memlimit", 16, |it| size(limits(it).default_memory_bytes)),
        sized("max_swaplimit/swaplimit", 13, |it| size(maximum(it, UsageLimit::Swap))),
        sized("max_datalimit/datalimit", 13, |it| size(maximum(it, UsageLimit::Data))),
        sized("max_stacklimit/stacklimit", 14, |it| size(maximum(it, UsageLimit::Stack))),
        sized("max_corelimit/corelimit", 13, |it| size(maximum(it, UsageLimit::Core))),
        sized("max_filelimit/filelimit", 13, |it| size(maximum(it, UsageLimit::File))),
    ],
};

fn policy(queue: &QueueView, pick: fn(&QueuePolicies) -> &String) -> Cell {
    maybe(queue.policies.as_ref().map(pick))
}

fn limits(queue: &QueueView) -> JobLimitsView {
    queue.policies.as_ref().and_then(|policies| policies.job_limits.clone()).unwrap_or_default()
}

fn maximum(queue: &QueueView, kind: UsageLimit) -> Option<u64> {
    job_limits::amount(&limits(queue).max_usage, kind)
}

fn minutes(seconds: Option<u64>) -> Cell {
    maybe(seconds.map(|seconds| format!("{:.1}", seconds as f64 / 60.0)))
}

fn size(bytes: Option<u64>) -> Cell {
    bytes.map(Size).map_or(Cell::Missing, |size| Cell::Limit(size, sizes::limit(size)))
}
