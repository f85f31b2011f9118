//! Users' groups and limits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{GroupName, Groups, Number, Shares, Slots, UserMapping, UserName};

/// `lsb.users`, and the Unix groups that any file names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsersConfig {
    /// The members of each group.
    pub groups: Groups<UserName>,
    /// `USER_SHARES`: how a group's share is divided among its members.
    pub shares: BTreeMap<GroupName, Shares>,
    /// The limits of single users. A `group@` row gives each of its members one.
    pub of_users: BTreeMap<UserName, UserLimits>,
    /// The limits of groups, each for all its members together.
    pub of_groups: BTreeMap<GroupName, UserLimits>,
    /// The limits of each user who has none.
    pub default: UserLimits,
    /// `UserMap`.
    pub mappings: Vec<UserMapping>,
}

/// One `User` row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserLimits {
    /// `MAX_JOBS`, which counts slots.
    pub slots: Option<Slots>,
    /// `JL/P`: slots on each CPU.
    pub per_processor: Option<Number>,
    /// `MAX_PEND_JOBS`.
    pub pending: Option<u64>,
    /// `MUSTER_MAX_HOSTS`: the hosts on which they may have slots at once.
    pub hosts: Option<u32>,
}

impl UsersConfig {
    /// The limits of one user alone.
    pub fn limits(&self, user: &UserName) -> UserLimits {
        self.of_users.get(user).copied().unwrap_or(self.default)
    }

    /// Whether `user` is in `group`, or in one within it.
    pub fn is_member(&self, user: &UserName, group: &GroupName) -> bool {
        self.groups.get(group).is_some_and(|members| members.contains(user, &self.groups))
    }

    /// Whether `inner` is `outer`, or lies within it.
    pub fn encloses(&self, outer: &GroupName, inner: &GroupName) -> bool {
        let mut within = self.groups.get(outer).into_iter().flat_map(|members| members.groups());
        outer == inner || within.any(|group| self.encloses(group, inner))
    }
}
