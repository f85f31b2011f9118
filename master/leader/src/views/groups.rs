//! What `bugroup` and `bmgroup` show.

use muster_messages::view_reply::Body;
use muster_messages::{GroupList, GroupQuery, GroupView};
use muster_model::{GroupName, Groups, HostName, List, UserName};

use super::members::Mentions;
use super::{Answer, Picked, Viewer};

impl Viewer<'_> {
    pub(super) fn groups(&self, query: &GroupQuery) -> Answer {
        let (hosts, users) = (&self.config.hosts, &self.config.users);
        if query.is_of_hosts {
            list(&hosts.groups, query, "No such host group", |name, members| GroupView {
                members: self.host_members(members, query.expands),
                is_condensed: hosts.condensed.contains(name),
                ..GroupView::default()
            })
        } else {
            list(&users.groups, query, "No such user group", |name, members| GroupView {
                members: self.user_members(members, query.expands),
                shares: users.shares.get(name).map(ToString::to_string).unwrap_or_default(),
                ..GroupView::default()
            })
        }
    }

    fn host_members(&self, members: &List<HostName>, expands: bool) -> String {
        match expands {
            true => List::only(self.hosts_on(members).into_iter().cloned()).to_string(),
            false => members.to_string(),
        }
    }

    /// Nobody knows every user, so a group that holds `all` stays as it is written.
    fn user_members(&self, members: &List<UserName>, expands: bool) -> String {
        match expands && !Mentions::of(members, &self.config.users.groups).is_open {
            true => List::only(self.users_on(members).into_iter().cloned()).to_string(),
            false => members.to_string(),
        }
    }
}

fn list<Name: Ord>(
    groups: &Groups<Name>,
    query: &GroupQuery,
    complaint: &str,
    view: impl Fn(&GroupName, &List<Name>) -> GroupView,
) -> Answer {
    Picked::among(groups, |(name, _)| name.as_str(), &query.names, complaint)?.answer(
        |(name, members)| [GroupView { name: name.to_string(), ..view(name, members) }],
        |groups| Body::Groups(GroupList { groups }),
    )
}
