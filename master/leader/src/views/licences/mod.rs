//! What `blstat`, `blusers`, `blinfo`, `blparams` and `blhosts` show.

mod accounts;
mod holders;
mod pools;
mod setup;

use std::collections::BTreeSet;

use muster_messages::view_reply::Body;
use muster_messages::{LicenceQuery, Message};
use muster_model::{HostName, Licences, TokenPool};

use super::{Answer, Picked, distinct};

/// What a query names of one kind. `None` stands for all.
type Named<'a> = Option<BTreeSet<&'a str>>;

/// What a [`LicenceQuery`] picks.
struct Filter<'a> {
    features: Named<'a>,
    domains: Named<'a>,
    projects: Named<'a>,
    /// A licence server knows users and hosts that the cluster does not, so none is refused.
    users: Named<'a>,
    hosts: Option<BTreeSet<HostName>>,
    complaints: Vec<String>,
}

impl<'a> Filter<'a> {
    fn new(query: &'a LicenceQuery, licences: &'a Licences) -> Result<Self, String> {
        let named = |names: &'a [String]| distinct(names).map(|it| (!it.is_empty()).then_some(it));
        let parse = |hosts: BTreeSet<&str>| hosts.iter().flat_map(|host| host.parse()).collect();
        let mut filter = Self {
            features: named(&query.features)?,
            domains: named(&query.domains)?,
            projects: named(&query.projects)?,
            users: named(&query.users)?,
            hosts: named(&query.hosts)?.map(parse),
            complaints: Vec::new(),
        };
        let features = licences.pools.iter().map(|pool| pool.feature.as_str());
        filter.check(&query.features, features, "licence feature");
        let domains = licences.pools.iter().flat_map(|pool| &pool.domains);
        let domains = domains.chain(licences.domains.iter().map(|domain| &domain.name));
        filter.check(&query.domains, domains.map(|name| name.as_str()), "service domain");
        let groups = &licences.feature_groups;
        for group in distinct(&query.feature_groups)? {
            let members = groups.get(group).into_iter().flatten().map(|name| name.as_str());
            filter.features.get_or_insert_default().extend(members);
        }
        filter.check(&query.feature_groups, groups.keys().map(String::as_str), "feature group");
        Ok(filter)
    }

    /// Complains of each of `names` that is not `known`.
    fn check<'k>(&mut self, names: &[String], known: impl Iterator<Item = &'k str>, kind: &str) {
        let mut missing: BTreeSet<_> = names.iter().map(String::as_str).collect();
        known.for_each(|name| _ = missing.remove(name));
        self.complaints.extend(missing.iter().map(|name| format!("{name}: No such {kind}")));
    }

    fn has_pool(&self, pool: &TokenPool) -> bool {
        is_among(&self.features, pool.feature.as_str())
            && pool.domains.iter().any(|domain| is_among(&self.domains, domain.as_str()))
    }

    fn has_place(&self, user: &str, host: &str) -> bool {
        let has_host = |hosts: &BTreeSet<HostName>| {
            host.parse::<HostName>().is_ok_and(|host| hosts.contains(&host))
        };
        is_among(&self.users, user) && self.hosts.as_ref().is_none_or(has_host)
    }

    fn answer<Row: Message>(self, items: Vec<Row>, list: impl Fn(Vec<Row>) -> Body) -> Answer {
        Picked { items, complaints: self.complaints }.answer(|row| [row], list)
    }
}

fn is_among(names: &Named, name: &str) -> bool {
    names.as_ref().is_none_or(|names| names.contains(name))
}
