//! What `lsclusters` shows.

use muster_messages::view_reply::Body;
use muster_messages::{SummaryList, SummaryQuery, SummaryView};
use muster_model::HostName;

use super::{Answer, Picked, Viewer};

impl Viewer<'_> {
    pub(super) fn summary(&self, query: &SummaryQuery) -> Answer {
        let (hosts, administrators) =
            (self.names().all_hosts(), self.config.administrators.to_string());
        let administrator =
            administrators.split(' ').next().filter(|it| !["", "none"].contains(it));
        let is_server =
            |host: &&&HostName| self.config.hosts.listed.get(**host).is_none_or(|it| it.is_server);
        let own = SummaryView {
            name: self.config.name.to_string(),
            master_host: self.leader_host.to_string(),
            administrator: administrator.unwrap_or("root").into(),
            hosts: hosts.len() as u64,
            servers: hosts.iter().filter(is_server).count() as u64,
        };
        Picked::among([own], |it| it.name.as_str(), &query.names, "No such cluster")?
            .answer(|cluster| [cluster], |clusters| Body::Summary(SummaryList { clusters }))
    }
}
