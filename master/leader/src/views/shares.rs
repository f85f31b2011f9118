//! Trees of shares: those of queues, and what `bhpart` shows.

use muster_messages::view_reply::Body;
use muster_messages::{AccountView, FairshareView, PartitionList, PartitionQuery, PartitionView};
use muster_model::{Factors, Partition, QueueName};
use muster_scheduler::{AccountLine, Sharing};

use super::parts::texts;
use super::{Answer, Picked, Viewer};

const SECONDS_IN_HOUR: f64 = 3600.0;

impl Viewer<'_> {
    pub(super) fn partitions(&self, query: &PartitionQuery) -> Answer {
        let view = |partition: &Partition| PartitionView {
            name: partition.name.to_string(),
            hosts: partition.hosts.to_string(),
            accounts: self.accounts(
                &Sharing::Partition(partition.name.clone()),
                &self.config.parameters.factors,
                query.with_whole_tree,
            ),
        };
        let all = &self.config.hosts.partitions;
        Picked::among(all, |it| it.name.as_str(), &query.names, "No such host partition")?
            .answer(|it| [view(it)], |partitions| Body::Partitions(PartitionList { partitions }))
    }

    pub(super) fn fairshare(&self, queue: &QueueName, is_whole: bool) -> Option<FairshareView> {
        let (parent, fairshare) = self.config.fairshare(queue)?;
        Some(FairshareView {
            shares: fairshare.shares.to_string(),
            queues: texts([&parent.name].into_iter().chain(&fairshare.queues)),
            is_by_queue: fairshare.is_by_queue,
            accounts: self.accounts(&Sharing::Queue(queue.clone()), &fairshare.factors, is_whole),
        })
    }

    fn accounts(&self, sharing: &Sharing, factors: &Factors, is_whole: bool) -> Vec<AccountView> {
        let view = |AccountLine { path, shares, priority, used }| {
            let past = if factors.counts_history { used.past_run_time } else { 0.0 };
            AccountView {
                path: texts(path),
                shares,
                priority,
                started_slots: used.slots,
                earmarked_slots: used.earmarked_slots,
                cpu_seconds: used.cpu_time * SECONDS_IN_HOUR,
                run_seconds: (used.run_time + past) * SECONDS_IN_HOUR,
            }
        };
        let lines = self.survey.accounts(sharing).into_iter();
        lines.filter(|line| is_whole || line.path.len() == 1).map(view).collect()
    }
}
