//! The projects, the domains and the keywords of `lsf.licensescheduler`, as they are in force.

use std::time::Duration;

use muster_messages::LicenceSetupView;
use muster_messages::licence_setup_view::{Domain, Project, Section, Setting};
use muster_model::{Collector, LicenceProject, Licences, ServiceDomain, TokenPool, TokenSource};

use crate::views::Viewer;
use crate::views::parts::texts;

impl Viewer<'_> {
    pub(in crate::views) fn licence_setup(&self) -> LicenceSetupView {
        let (licences, masters) = (&self.config.licences, &self.config.parameters.master_hosts);
        let project = |LicenceProject { name, priority, description }: &LicenceProject| Project {
            name: name.to_string(),
            priority: *priority,
            description: description.to_vec(),
        };
        let domain =
            |it: &ServiceDomain| Domain { name: it.name.to_string(), servers: it.servers.clone() };
        let general = (!licences.pools.is_empty()).then(|| of_cluster(licences));
        let sections = general.into_iter().chain(licences.domains.iter().map(of_domain));
        LicenceSetupView {
            leader_host: self.leader_host.to_string(),
            standby_hosts: texts(masters.iter().filter(|host| *host != self.leader_host)),
            projects: licences.projects.iter().map(project).collect(),
            domains: licences.domains.iter().map(domain).collect(),
            sections: sections.chain(licences.pools.iter().map(of_pool)).collect(),
        }
    }
}

fn of_cluster(licences: &Licences) -> Section {
    let settings = [
        ("ADMIN", licences.administrators.to_string()),
        ("LSF_LIC_SCHED_PREEMPT_REQUEUE", flag(licences.eviction.requeues)),
        ("LSF_LIC_SCHED_PREEMPT_SLOT_RELEASE", flag(licences.eviction.lends_slots)),
        ("LSF_LIC_SCHED_PREEMPT_STOP", flag(licences.eviction.uses_job_controls)),
        ("LSF_LIC_SCHED_STRICT_PROJECT_NAME", flag(licences.is_strict)),
    ];
    section("Parameters:".into(), settings)
}

/// A site's commands are not shown, since not everyone may read them on disk.
fn of_domain(domain: &ServiceDomain) -> Section {
    let (kind, keyword, path) = match &domain.collector {
        Collector::FlexNet(path) => ("FLEXLM", "LMSTAT_PATH", path.as_ref()),
        Collector::Rlm(path) => ("RLM", "RLMSTAT_PATH", path.as_ref()),
        Collector::Site { .. } => ("", "", None),
    };
    let settings = [
        ("LM_STAT_INTERVAL", seconds(domain.interval)),
        ("LM_STAT_TIMEOUT", seconds(domain.timeout)),
        ("LM_TYPE", kind.into()),
        (keyword, path.map(ToString::to_string).unwrap_or_default()),
    ];
    section(format!("ServiceDomain {}:", domain.name), settings)
}

fn of_pool(pool: &TokenPool) -> Section {
    let recall = pool.recall;
    let source = match &pool.source {
        TokenSource::Counted(tokens) => vec![("MUSTER_TOKENS", tokens.to_string())],
        TokenSource::Served(names) => vec![
            ("FAST_DISPATCH", flag(pool.reuses_at_once)),
            ("LM_LICENSE_NAME", names.join(" ")),
            ("LM_REMOVE_INTERVAL", seconds(recall.grace)),
            ("LM_REMOVE_SUSP_JOBS", recall.removal.map(seconds).unwrap_or_default()),
            ("LM_REMOVE_SUSP_JOBS_INTERVAL", seconds(recall.removal_interval)),
            ("LM_RESERVATION", flag(pool.counts_reservations)),
            ("MUSTER_RELEASE_TIMEOUT", seconds(recall.timeout)),
            ("PREEMPT_RESERVE", flag(recall.takes_promised)),
        ],
    };
    let settings = [
        ("CLUSTER_MODE", flag(pool.accounts.is_empty())),
        ("ENABLE_MINJOB_PREEMPTION", flag(recall.takes_largest_first)),
        ("LS_ENABLE_MAX_PREEMPT", flag(recall.is_limited)),
        ("LS_PREEMPT_PEER", flag(recall.takes_peers_first)),
        ("MUSTER_SHARE_BY", if pool.is_by_user { "USER" } else { "" }.into()),
        ("PREEMPT_ORDER", if recall.takes_small_owners_first { "BY_OWNERSHIP" } else { "" }.into()),
    ];
    let title = format!("Feature {} in {}:", pool.feature, texts(&pool.domains).join(" "));
    section(title, source.into_iter().chain(settings))
}

/// By keyword, and without those that have no value.
fn section(title: String, settings: impl IntoIterator<Item = (&'static str, String)>) -> Section {
    let mut settings: Vec<_> =
        settings.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    settings.sort();
    let setting = |(keyword, value): (&str, String)| Setting { keyword: keyword.into(), value };
    Section { title, settings: settings.into_iter().map(setting).collect() }
}

fn flag(is_set: bool) -> String {
    if is_set { "Y" } else { "N" }.into()
}

fn seconds(length: Duration) -> String {
    length.as_secs().to_string()
}
