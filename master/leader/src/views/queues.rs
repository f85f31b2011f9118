//! What `bqueues` shows.

use std::cmp::Reverse;

use muster_messages::{QueueList, QueueView};
use muster_model::{ClusterConfig, QueueConfig};
use muster_state::{Jobs, Whose};

pub(crate) fn list(config: &ClusterConfig, jobs: &Jobs) -> QueueList {
    let view = |queue: &QueueConfig| {
        let totals = jobs.totals(&Whose::Queue(queue.name.clone()));
        QueueView {
            name: queue.name.to_string(),
            description: queue.description.to_vec(),
            priority: queue.priority,
            nice: queue.nice,
            pending_slots: totals.pending_slots,
            held_slots: totals.held_slots,
            running_slots: totals.running_slots,
            waiting_jobs: totals.waiting_elements,
            max_run_seconds: queue.job_limits.run.maximum.map(|limit| limit.as_secs()),
            max_memory_bytes: queue.job_limits.memory.maximum.map(|limit| limit.0),
        }
    };
    let mut queues: Vec<_> = config.queues.iter().map(view).collect();
    queues.sort_by_key(|queue| Reverse(queue.priority));
    QueueList { queues }
}
