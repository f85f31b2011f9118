//! Shares, and LSF's formula for the priority that they give.

use std::f64::consts::LN_10;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ClusterConfig, GroupName, Number, QueueConfig, QueueName, UserName, UsersConfig};

/// With every factor at 0 the most shares always win.
const LEAST_DIVISOR: f64 = 0.01;

/// A queue's `FAIRSHARE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fairshare {
    /// `USER_SHARES`.
    pub shares: Shares,
    /// The queue's own factors, or else the cluster's.
    pub factors: Factors,
    /// `FAIRSHARE_QUEUES`: the other queues that have these shares, and pool their usage with it.
    pub queues: Vec<QueueName>,
    /// `DISPATCH_ORDER = QUEUE`: among those, the queue's priority outranks the user's.
    pub is_by_queue: bool,
}

/// `USER_SHARES`, as written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Shares(pub Vec<(Holder, u32)>);

/// Who is given shares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    /// One user.
    User(UserName),
    /// A group as a whole.
    Group(GroupName),
    /// `group@`: each of its members.
    EachIn(GroupName),
    /// `default`: each user who is not named.
    Default,
    /// `others`: all of those together.
    Others,
}

/// What has a priority among its siblings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Account {
    User(UserName),
    Group(GroupName),
    Others,
}

/// The weights in the formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Factors {
    /// `CPU_TIME_FACTOR`.
    pub cpu_time: Number,
    /// `RUN_TIME_FACTOR`.
    pub run_time: Number,
    /// `RUN_JOB_FACTOR`.
    pub slots: Number,
    /// `COMMITTED_RUN_TIME_FACTOR`.
    pub committed_time: Number,
    /// `HIST_HOURS`: after this an hour counts as a tenth of one. At 0 nothing decays.
    pub history_hours: Number,
    /// `ENABLE_HIST_RUN_TIME`: finished jobs' run time counts too.
    pub counts_history: bool,
}

/// What an account has used. Times are in hours.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Consumption {
    /// Of all its jobs, decayed.
    pub cpu_time: f64,
    /// Of its running jobs.
    pub run_time: f64,
    /// Of its finished jobs, decayed.
    pub past_run_time: f64,
    /// What is left of its running jobs' run limits.
    pub committed_time: f64,
    /// Those of its running and suspended jobs.
    pub slots: u64,
    /// Those that are earmarked for its pending jobs.
    pub earmarked_slots: u64,
}

impl Default for Factors {
    fn default() -> Self {
        Self {
            cpu_time: Number(0.7),
            run_time: Number(0.7),
            slots: Number(3.0),
            committed_time: Number(0.0),
            history_hours: Number(5.0),
            counts_history: false,
        }
    }
}

impl Factors {
    /// LSF's dynamic priority.
    pub fn priority(&self, shares: u32, used: &Consumption) -> f64 {
        let past_run_time = if self.counts_history { used.past_run_time } else { 0.0 };
        let divisor = used.cpu_time * self.cpu_time.0
            + (used.run_time + past_run_time) * self.run_time.0
            + (1 + used.slots + used.earmarked_slots) as f64 * self.slots.0
            + used.committed_time * self.committed_time.0;
        f64::from(shares) / divisor.max(LEAST_DIVISOR)
    }

    /// The weight of what was used `age` ago. `libm` gives the same bits on every master.
    pub fn decay(&self, age: Duration) -> f64 {
        libm::exp(-self.exponent(age))
    }

    /// The weight of what was used evenly over the `length` that ends now.
    pub fn decay_over(&self, length: Duration) -> f64 {
        let exponent = self.exponent(length);
        if exponent > 0.0 { -libm::expm1(-exponent) / exponent } else { 1.0 }
    }

    fn exponent(&self, age: Duration) -> f64 {
        if self.history_hours.0 > 0.0 {
            LN_10 * crate::hours(age) / self.history_hours.0
        } else {
            0.0
        }
    }
}

impl Consumption {
    /// Adds what `other` has used.
    pub fn add(&mut self, other: &Self) {
        self.cpu_time += other.cpu_time;
        self.run_time += other.run_time;
        self.past_run_time += other.past_run_time;
        self.committed_time += other.committed_time;
        self.slots += other.slots;
        self.earmarked_slots += other.earmarked_slots;
    }
}

impl Shares {
    /// The accounts that a job of `user` is charged to, from the top down, each with its shares.
    /// `None` if the user has no share. `group` is that of `bsub -G`.
    pub fn path(
        &self,
        user: &UserName,
        group: Option<&GroupName>,
        users: &UsersConfig,
    ) -> Option<Vec<(Account, u32)>> {
        let mut fitting: Vec<_> =
            self.0.iter().filter_map(|it| Some((it.0.distance(user, group, users)?, it))).collect();
        fitting.sort_by_key(|(distance, _)| *distance);
        fitting.into_iter().find_map(|(_, (holder, shares))| {
            let (account, below) = match holder {
                Holder::Group(name) => (Account::Group(name.clone()), users.shares.get(name)),
                Holder::Others => (Account::Others, None),
                _ => (Account::User(user.clone()), None),
            };
            let below = below.map_or(Some(Vec::new()), |it| it.path(user, group, users))?;
            Some([(account, *shares)].into_iter().chain(below).collect())
        })
    }
}

impl Holder {
    /// Of the holders that mean `user`, the nearest is charged.
    fn distance(
        &self,
        user: &UserName,
        chosen: Option<&GroupName>,
        users: &UsersConfig,
    ) -> Option<u8> {
        match self {
            Self::User(name) => (name == user).then_some(1),
            Self::Group(group) | Self::EachIn(group) => users.is_member(user, group).then(|| {
                if chosen.is_some_and(|chosen| users.encloses(group, chosen)) { 0 } else { 2 }
            }),
            Self::Default | Self::Others => Some(3),
        }
    }
}

impl ClusterConfig {
    /// The fairshare that `queue` is under, and the queue that defines it.
    pub fn fairshare(&self, queue: &QueueName) -> Option<(&QueueConfig, &Fairshare)> {
        let mut all = self.queues.iter().filter_map(|it| Some((it, it.fairshare.as_ref()?)));
        all.find(|(parent, fairshare)| parent.name == *queue || fairshare.queues.contains(queue))
    }

    /// The factors by which the usage of the jobs in `queue` decays.
    pub fn factors(&self, queue: &QueueName) -> &Factors {
        self.fairshare(queue).map_or(&self.parameters.factors, |(_, it)| &it.factors)
    }
}

/// As LSF shows them: `[ann, 2] [default, 1]`.
impl fmt::Display for Shares {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(holder, shares)| match holder {
            Holder::User(user) => format!("[{user}, {shares}]"),
            Holder::Group(group) => format!("[{group}, {shares}]"),
            Holder::EachIn(group) => format!("[{group}@, {shares}]"),
            Holder::Default => format!("[default, {shares}]"),
            Holder::Others => format!("[others, {shares}]"),
        });
        formatter.write_str(&pairs.collect::<Vec<_>>().join(" "))
    }
}

impl fmt::Display for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(user) => user.fmt(formatter),
            Self::Group(group) => group.fmt(formatter),
            Self::Others => formatter.pad("others"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{list, named, shares};

    #[test]
    fn the_formula_gives_lsfs_values() {
        let factors = Factors::default();
        let busy = Consumption { slots: 4, run_time: 2.0, cpu_time: 1.5, ..Consumption::default() };
        let priorities =
            [factors.priority(1, &Consumption::default()), factors.priority(10, &busy)];
        assert_eq!(priorities.map(|it| format!("{it:.3}")), ["0.333", "0.573"]);

        let none = Number(0.0);
        let flat = Factors { cpu_time: none, run_time: none, slots: none, ..factors };
        assert_eq!(flat.priority(3, &busy), 300.0);
    }

    #[test]
    fn an_hour_counts_as_a_tenth_after_hist_hours() {
        let factors = Factors::default();
        let weights = [5, 10].map(|hours| factors.decay(Duration::from_hours(hours)));
        assert_eq!(weights.map(|it| format!("{it:.4}")), ["0.1000", "0.0100"]);
        assert_eq!(format!("{:.3}", factors.decay_over(Duration::from_hours(5))), "0.391");
        let lasting = Factors { history_hours: Number(0.0), ..factors };
        assert_eq!(lasting.decay(Duration::from_hours(99)), 1.0);
    }

    #[test]
    fn a_job_is_charged_to_the_nearest_account_at_each_level() {
        let groups = [("cpu", "ann bob"), ("eng", "cpu/ cid"), ("qa", "bob dee")];
        let users = UsersConfig {
            groups: groups.map(|(name, members)| (named(name), list(members))).into(),
            shares: [(named("eng"), shares("cpu/:3 default:1"))].into(),
            ..UsersConfig::default()
        };
        let path = |top: &str, user: &str, group: Option<&str>| {
            let path = shares(top).path(&named(user), group.map(named).as_ref(), &users)?;
            Some(
                path.iter()
                    .map(|(account, shares)| format!("/{account}:{shares}"))
                    .collect::<String>(),
            )
        };
        let top = "qa@:2 eng/:20 ann:10";
        assert_eq!(path(top, "ann", None).unwrap(), "/ann:10");
        assert_eq!(path(top, "bob", None).unwrap(), "/bob:2");
        assert_eq!(path(top, "bob", Some("cpu")).unwrap(), "/eng:20/cpu:3");
        assert_eq!(path(top, "cid", None).unwrap(), "/eng:20/cid:1");
        assert_eq!(path(top, "eve", None), None);
        assert_eq!(path("others:4", "eve", None).unwrap(), "/others:4");
    }
}
