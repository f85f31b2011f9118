//! What really happens on the hosts.

use muster_messages::Start;

use super::attempts::{AttemptKey, Fate, Sighted, Standing};
use super::{Promise, Witness};
use crate::network::Moment;
use crate::packet::HostId;
use crate::users::{REQUEUE_CODE, Tag, Work};

/// Two heartbeats have gone missing. The masters wait longer than this before a rerun.
const SILENCE: u64 = 12_000;

#[derive(Default)]
pub(super) struct Presence {
    /// From a reboot until its slave has its first orders.
    pub(super) is_reborn: bool,
    /// When a master last took in its load.
    heard: Moment,
    silence_ended: Moment,
}

impl Presence {
    pub(super) fn was_silent(&self, since: Moment, now: Moment) -> bool {
        now - self.heard >= SILENCE || self.silence_ended >= since
    }
}

impl Witness {
    pub fn heard(&mut self, host: HostId) {
        let presence = self.hosts.entry(host).or_default();
        if self.now - presence.heard >= SILENCE {
            presence.silence_ended = self.now;
        }
        presence.heard = self.now;
    }

    pub fn rebooted(&mut self, host: HostId) {
        self.hosts.entry(host).or_default().is_reborn = true;
    }

    pub fn ordered(&mut self, host: HostId) {
        self.hosts.entry(host).or_default().is_reborn = false;
    }

    /// Returns what the script does, its process id, and whether its element runs for the first time.
    pub fn launched(&mut self, host: HostId, start: &Start) -> (Work, u32, bool) {
        let (key, tag) = ((host, start.number), Tag::of(&start.script));
        let work = self.commissions[tag.0].work;
        self.launches += 1;
        self.note_launch(host, start, &work);
        self.require(start.user == work.user, Promise::JobsRunAsTheirSubmitters, || {
            format!("{tag:?} of {} runs as {}", work.user, start.user)
        });
        let sighted =
            self.attempts.get(&key).filter(|it| (it.work.tag, it.index) == (tag, start.index));
        if sighted.is_none() {
            let what = format!("start {key:?} of {tag:?} is not in the journal");
            self.breach(Promise::EachAttemptIsAccountedOnce, what);
            return (work, self.launches, false);
        }
        self.check_uniqueness(key);
        (self.sighted(key).fate, self.sighted(key).pid) = (Fate::Alive, self.launches);
        (work, self.launches, self.career(key).launches == 1)
    }

    pub fn killed(&mut self, host: HostId, start: u64) {
        let key = (host, start);
        let Some(&Sighted { work, standing, .. }) = self.attempts.get(&key) else { return };
        let commission = &self.commissions[work.tag.0];
        let is_asked = commission.is_kill_asked || commission.requeues_asked > 0;
        let is_due = is_asked || standing == Standing::Lost || self.career(key).was_evicted;
        self.require(is_due, Promise::JobsOutliveDaemons, || {
            format!("start {key:?} has been killed, which nobody asked for")
        });
        self.tally.note("process killed");
    }

    pub fn exited(&mut self, host: HostId, start: u64, code: u32) {
        let Some(sighted) = self.attempts.get_mut(&(host, start)) else { return };
        sighted.fate = Fate::Exited(code);
        self.career((host, start)).excuses += u32::from(code == REQUEUE_CODE);
    }

    pub fn vanished(&mut self, host: HostId, start: u64) {
        let alive = self.attempts.get_mut(&(host, start)).filter(|it| it.fate == Fate::Alive);
        alive.into_iter().for_each(|sighted| sighted.fate = Fate::Vanished);
    }

    pub fn forgotten(&mut self, host: HostId, start: u64) {
        let standing = self.attempts.get(&(host, start)).map(|sighted| sighted.standing);
        let is_accounted = matches!(standing, Some(Standing::Ended | Standing::Lost));
        self.require(is_accounted, Promise::JobsOutliveDaemons, || {
            format!("{host:?} has dropped the result of start {start}, which no master has")
        });
    }

    /// The licence server has refused `pid`. What a lost attempt checks out is beyond the masters.
    pub fn denied(&mut self, pid: u32, holders: &[u32]) {
        let mut lost = self.attempts.values().filter(|it| it.standing == Standing::Lost);
        let is_excused = lost.any(|it| it.pid > 0 && (it.pid == pid || holders.contains(&it.pid)));
        self.tally.note_if(is_excused, "checkout denied beside a lost attempt");
        self.require(is_excused, Promise::NoStartTakesTooMuch, || {
            format!("process {pid} has been denied its licences, which {holders:?} have")
        });
    }

    /// Only a requeue or a rerun launches an element again, and only a rerun while it still runs.
    fn check_uniqueness(&mut self, key: AttemptKey) {
        let Sighted { work, index, fate, standing, .. } = self.attempts[&key];
        let is_rival = |other: &Sighted| {
            (other.work.tag, other.index, other.fate) == (work.tag, index, Fate::Alive)
                && ![standing, other.standing].contains(&Standing::Lost)
        };
        let overlaps = self.attempts.values().any(is_rival);
        let asked = self.commissions[work.tag.0].requeues_asked;
        let career = self.career(key);
        career.launches += 1;
        let (launches, is_due) = (career.launches, career.launches <= 1 + career.excuses + asked);
        self.require(
            fate == Fate::Unlaunched && is_due && !overlaps,
            Promise::AnAttemptStartsOnce,
            || {
                format!(
                    "{:?}[{index}] has been launched {launches} times, now as {key:?}",
                    work.tag
                )
            },
        );
    }

    fn note_launch(&mut self, host: HostId, start: &Start, work: &Work) {
        self.tally.note("launch");
        self.tally.note_if(start.index > 0, "launch of an array's element");
        self.tally.note_if(host.0 != work.home, "launch at the peer");
        self.tally.note_if(start.is_rerun, "rerun");
        self.tally.note_if(start.attempt > 1 && !start.is_rerun, "launch after a requeue");
    }
}
