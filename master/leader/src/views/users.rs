//! What `busers` shows.

use muster_messages::view_reply::Body;
use muster_messages::{UserList, UserQuery, UserView};
use muster_model::{UserLimits, UserName};
use muster_state::Whose;

use super::parts::Workload;
use super::{Answer, Picked, Viewer, distinct};

/// The row of `lsb.users` for those who have none.
const DEFAULT: &str = "default";

impl Viewer<'_> {
    pub(super) fn users(&self, query: &UserQuery) -> Answer {
        let (files, mut names) = (&self.config.users, distinct(&query.names)?);
        if names.is_empty() {
            names.insert(self.caller.user.as_str());
        } else if names.remove("all") {
            let users = files.of_users.keys().chain(self.users_with_jobs()).map(UserName::as_str);
            names.extend(users.chain(files.groups.keys().map(|it| it.as_str())).chain([DEFAULT]));
        }
        let workload = self.workload();
        let mut picked = Picked { items: Vec::new(), complaints: Vec::new() };
        for name in names {
            match self.user_or_group(name, &workload) {
                Some(view) => picked.items.push(view),
                None => picked.complaints.push(format!("{name}: Unknown user")),
            }
        }
        picked.answer(Some, |users| Body::Users(UserList { users }))
    }

    fn user_or_group(&self, name: &str, workload: &Workload) -> Option<UserView> {
        let files = &self.config.users;
        if name == DEFAULT {
            return Some(limits(name, files.default));
        }
        if let Some(members) = files.groups.get(name).filter(|_| name != self.caller.user.as_str())
        {
            let members = self.users_on(members).into_iter().cloned().map(Whose::User);
            let own = files.of_groups.get(name).copied().unwrap_or_default();
            return Some(UserView { work: Some(workload.of(members)), ..limits(name, own) });
        }
        let user: UserName = name.parse().ok()?;
        let whose = Whose::User(user.clone());
        let is_known = user == self.caller.user
            || self.state.jobs().all_totals().contains_key(&whose)
            || files.of_users.contains_key(&user);
        let work = Some(workload.of([whose]));
        Some(UserView { work, is_stranger: !is_known, ..limits(name, files.limits(&user)) })
    }
}

fn limits(name: &str, limits: UserLimits) -> UserView {
    UserView {
        name: name.into(),
        processor_slots: limits.per_processor.map(|slots| slots.0),
        max_slots: limits.slots.map(|slots| slots.0),
        max_pending_jobs: limits.pending,
        ..UserView::default()
    }
}
