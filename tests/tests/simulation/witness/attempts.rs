//! Attempts as the journals have them, from their start to their account.

use std::time::Duration;

use muster_model::{Attempt, ElementId, Ending, Eviction, Outcome, SuspensionCause};

use super::requests::Career;
use super::{Promise, Witness};
use crate::network::Moment;
use crate::packet::HostId;
use crate::site::Cluster;
use crate::users::Work;

/// Its first host, and the number of its start there.
pub(super) type AttemptKey = (HostId, u64);

pub(super) struct Sighted {
    pub(super) work: Work,
    pub(super) index: u32,
    pub(super) slots: Vec<(HostId, u32)>,
    pub(super) since: Moment,
    pub(super) standing: Standing,
    pub(super) fate: Fate,
    /// 0 until it is launched.
    pub(super) pid: u32,
}

/// What the masters say of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Running,
    Suspended { keeps_tokens: bool },
    Ended,
    Lost,
}

/// What is true of it on its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Unlaunched,
    Alive,
    Exited(u32),
    Vanished,
}

impl Witness {
    pub(super) fn started(&mut self, cluster: Cluster, element: ElementId, attempt: &Attempt) {
        let Some(key) = key(cluster, attempt) else { return };
        let (tag, index) = self.identify(cluster, element);
        let commission = &self.commissions[tag.0];
        let (work, is_killed) = (commission.work, commission.is_kill_acknowledged);
        self.require(
            !is_killed || work.home != cluster,
            Promise::NothingAcknowledgedIsLost,
            || format!("{tag:?} has been dispatched after its kill was acknowledged"),
        );
        let shares = attempt.shares.iter();
        let slots = shares.filter_map(|it| Some((cluster.host(it.host.as_str())?, it.slots.0)));
        let (standing, fate) = (Standing::Running, Fate::Unlaunched);
        let sighted = Sighted {
            work,
            index,
            slots: slots.collect(),
            since: self.now,
            standing,
            fate,
            pid: 0,
        };
        self.tally.note_if(sighted.slots.len() > 1, "attempt on several hosts");
        let is_reused = self.attempts.insert(key, sighted).is_some();
        let is_open = self.chronicles[cluster as usize].open.insert(element, key).is_some();
        self.require(!is_reused && !is_open, Promise::EachAttemptIsAccountedOnce, || {
            format!("start {key:?} of {tag:?} has taken the place of an attempt with no account")
        });
        self.check_capacity(key, false);
    }

    pub(super) fn evicted(
        &mut self,
        cluster: Cluster,
        element: ElementId,
        cause: SuspensionCause,
        eviction: Eviction,
    ) {
        let Some(&key) = self.chronicles[cluster as usize].open.get(&element) else { return };
        let keeps_tokens = cause != SuspensionCause::Licence;
        self.tally.note(if keeps_tokens {
            "preemption for slots"
        } else {
            "preemption for tokens"
        });
        if eviction == Eviction::Suspend {
            self.sighted(key).standing = Standing::Suspended { keeps_tokens };
        } else {
            let career = self.career(key);
            (career.was_evicted, career.excuses) = (true, career.excuses + 1);
        }
    }

    pub(super) fn resumed(&mut self, cluster: Cluster, element: ElementId) {
        let Some(&key) = self.chronicles[cluster as usize].open.get(&element) else { return };
        self.tally.note("resumption");
        self.sighted(key).standing = Standing::Running;
        self.check_capacity(key, true);
    }

    pub(super) fn accounted(
        &mut self,
        cluster: Cluster,
        element: ElementId,
        user: &str,
        attempt: &Attempt,
        outcome: &Outcome,
    ) {
        let Some(key) = key(cluster, attempt) else { return };
        if self.chronicles[cluster as usize].open.remove(&element) != Some(key) {
            let what = format!("start {key:?} has been accounted twice, or never began");
            return self.breach(Promise::EachAttemptIsAccountedOnce, what);
        }
        let Sighted { work, fate, pid, .. } = *self.sighted(key);
        self.require(user == work.user, Promise::EachAttemptIsAccountedOnce, || {
            format!("{user} is billed for {:?}", work.tag)
        });
        if outcome.ending == Ending::Lost {
            return self.lost(key);
        }
        self.sighted(key).standing = Standing::Ended;
        let is_true = outcome.exit_code().map(Fate::Exited) == Some(fate);
        self.require(is_true, Promise::JobsOutliveDaemons, || {
            format!("start {key:?} is {fate:?}, but has been recorded as {:?}", outcome.ending)
        });
        let has_own_usage = outcome.usage.cpu_time == Duration::from_millis(pid.into());
        self.require(has_own_usage, Promise::EachAttemptIsAccountedOnce, || {
            format!("start {key:?} has been accounted with another's usage")
        });
    }

    pub(super) fn sighted(&mut self, key: AttemptKey) -> &mut Sighted {
        self.attempts.get_mut(&key).expect("its start has been journalled")
    }

    pub(super) fn career(&mut self, key: AttemptKey) -> &mut Career {
        let Sighted { work, index, .. } = self.attempts[&key];
        self.commissions[work.tag.0].careers.entry(index).or_default()
    }

    /// Only a reboot loses an attempt, or a long silence if the attempt is rerunnable.
    fn lost(&mut self, key: AttemptKey) {
        let Sighted { work, since, .. } = *self.sighted(key);
        let presence = self.hosts.entry(key.0).or_default();
        let (is_reborn, was_silent) = (presence.is_reborn, presence.was_silent(since, self.now));
        self.require(
            is_reborn || (was_silent && work.is_rerunnable),
            Promise::JobsOutliveDaemons,
            || format!("start {key:?} has been given up for lost, though its host was not"),
        );
        self.tally.note(if is_reborn {
            "attempt lost in a reboot"
        } else {
            "attempt lost to silence"
        });
        self.sighted(key).standing = Standing::Lost;
        let career = self.career(key);
        career.was_lost = true;
        career.excuses += u32::from(work.is_rerunnable);
    }
}

/// `None` for what a cluster hears of an attempt at its peer, which accounts for that itself.
fn key(cluster: Cluster, attempt: &Attempt) -> Option<AttemptKey> {
    Some((cluster.host(attempt.first_host().as_str())?, attempt.start.0))
}
