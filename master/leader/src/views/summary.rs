//! What `lsclusters` and `bclusters` show.

use muster_messages::view_reply::Body;
use muster_messages::{LinkList, LinkStatus, LinkView, SummaryList, SummaryQuery, SummaryView};
use muster_model::{ClusterName, HostName, QueueConfig, QueueName};

use super::{Answer, Picked, Viewer};
use crate::names::Names;

impl Viewer<'_> {
    pub(super) fn summary(&self, query: &SummaryQuery) -> Answer {
        let peers = self.state.peers().iter().map(|(name, _)| {
            let said = self.links.summary(name).and_then(|summary| summary.cluster.clone());
            let is_unavailable = self.links.trouble(name).is_some();
            SummaryView { name: name.to_string(), is_unavailable, ..said.unwrap_or_default() }
        });
        let all = [own_summary(self.names(), self.leader_host)].into_iter().chain(peers);
        Picked::among(all, |it| it.name.as_str(), &query.names, "No such cluster")?
            .answer(|cluster| [cluster], |clusters| Body::Summary(SummaryList { clusters }))
    }

    pub(super) fn link_list(&self) -> LinkList {
        let peers = || self.state.peers().iter().map(|(name, _)| name);
        let mut links = Vec::new();
        for queue @ QueueConfig { forwarding, .. } in &self.config.queues {
            for target in &forwarding.targets {
                let clusters =
                    target.cluster.iter().chain(peers().filter(|_| target.cluster.is_none()));
                links.extend(clusters.map(|it| self.link(queue, Some(&target.queue), it)));
            }
            let strangers =
                forwarding.senders.named().filter(|it| self.state.peers().get(it).is_none());
            let senders = peers().filter(|it| forwarding.senders.allows(it)).chain(strangers);
            links.extend(senders.map(|cluster| self.link(queue, None, cluster)));
        }
        // Several clusters may read one file.
        links.retain(|link| link.cluster != self.config.name.as_str());
        LinkList { links }
    }

    fn link(
        &self,
        queue: &QueueConfig,
        remote: Option<&QueueName>,
        cluster: &ClusterName,
    ) -> LinkView {
        let open = self.links.summary(cluster).map_or(&[][..], |summary| &summary.queues);
        let (status, trouble) = match self.links.trouble(cluster) {
            _ if !self.config.remote_clusters.allows(cluster) => {
                (LinkStatus::Rejected, "RemoteClusters does not list it".into())
            }
            Some(trouble) if self.links.is_rejected(cluster) => (LinkStatus::Rejected, trouble),
            Some(trouble) => (LinkStatus::Disconnected, trouble),
            None if remote.is_some_and(|remote| !open.iter().any(|it| it == remote.as_str())) => {
                (LinkStatus::Rejected, "it has no such queue, or its RCVJOBS_FROM or RemoteClusters leaves this cluster out".into())
            }
            None => (LinkStatus::Ok, String::new()),
        };
        LinkView {
            queue: queue.name.to_string(),
            remote_queue: remote.map(ToString::to_string).unwrap_or_default(),
            cluster: cluster.to_string(),
            status: status.into(),
            trouble,
        }
    }
}

pub(crate) fn own_summary(names: Names, leader_host: &HostName) -> SummaryView {
    let (hosts, administrators) = (names.all_hosts(), names.config.administrators.to_string());
    let administrator = administrators.split(' ').next().filter(|it| !["", "none"].contains(it));
    let is_server =
        |host: &&&HostName| names.config.hosts.listed.get(**host).is_none_or(|it| it.is_server);
    SummaryView {
        name: names.config.name.to_string(),
        master_host: leader_host.to_string(),
        administrator: administrator.unwrap_or("root").into(),
        hosts: hosts.len() as u64,
        servers: hosts.iter().filter(is_server).count() as u64,
        is_unavailable: false,
    }
}
