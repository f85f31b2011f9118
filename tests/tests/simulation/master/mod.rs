//! The machine of a master, on which the daemon comes and goes.

mod calls;
mod core_thread;
mod daemon;
mod dials;
mod disk;

use muster_leader::Master;
use muster_replication::{Change, Membership, MemoryDisk, Record, Records, ReplicaId};
use muster_state::Command;

use self::daemon::Daemon;
use self::disk::FrailDisk;
use crate::network::{KEEPALIVE, Moment, Network};
use crate::packet::{Delivery, Node};
use crate::sabotage::Sabotage;
use crate::site::Cluster;
use crate::surroundings::Surroundings;

pub type Ambush = fn(&Command) -> bool;

pub struct MasterMachine {
    cluster: Cluster,
    replica: ReplicaId,
    disk: FrailDisk,
    daemon: Option<Daemon>,
    /// Until when it is down, or paused.
    idle_until: Moment,
    /// What has come during a pause.
    inbox: Vec<Delivery>,
    /// How far its wall clock is ahead.
    clock_error: i64,
}

impl MasterMachine {
    pub fn new(
        cluster: Cluster,
        replica: ReplicaId,
        disk: MemoryDisk,
        around: &mut Surroundings,
    ) -> Self {
        let ignores_syncs = around.saboteur.removes(Sabotage::Fsync);
        let disk = FrailDisk::new(disk, around.network.random.fork(), ignores_syncs);
        Self {
            cluster,
            replica,
            disk,
            daemon: None,
            idle_until: 0,
            inbox: Vec::new(),
            clock_error: 0,
        }
    }

    pub fn node(&self) -> Node {
        Node::Master(self.cluster, self.replica)
    }

    pub fn master(&self) -> Option<&Master> {
        self.daemon.as_ref().map(|daemon| &daemon.master)
    }

    pub fn leads(&self) -> bool {
        self.master().is_some_and(Master::leads)
    }

    pub fn membership(&self) -> Option<Membership> {
        self.daemon.as_ref().map(|daemon| daemon.driver.membership())
    }

    pub fn records(&self) -> Records {
        Records::on(&self.disk).unwrap()
    }

    pub fn all_records(&self) -> Vec<Record> {
        self.records().from(&[]).map(Result::unwrap).collect()
    }

    pub fn receive(&mut self, delivery: Delivery, network: &mut Network) {
        match self.daemon {
            Some(_) => self.inbox.push(delivery),
            None => network.bounce(delivery),
        }
    }

    /// Does what is due, and says when more will be.
    pub fn work(&mut self, around: &mut Surroundings) -> Moment {
        if around.network.now < self.idle_until {
            return self.idle_until;
        }
        let start = || Daemon::start(self.cluster, self.replica, &self.disk, &mut around.network);
        let daemon = self.daemon.get_or_insert_with(start);
        self.inbox.drain(..).for_each(|delivery| daemon.receive(delivery, around));
        let due = daemon.work(self.clock_error, around);
        if daemon.is_removed {
            self.kill(Moment::MAX, &mut around.network);
            return Moment::MAX;
        }
        if self.disk.has_failed() {
            around.network.tally.note("loss of power within a sync");
            let until = around.network.after(100..4000);
            self.lose_power(until, &mut around.network);
            return until;
        }
        due
    }

    /// The process dies, and the kernel keeps its writes.
    pub fn kill(&mut self, until: Moment, network: &mut Network) {
        self.stop(until);
        network.drop_lines(self.node(), 10);
    }

    pub fn lose_power(&mut self, until: Moment, network: &mut Network) {
        self.stop(until);
        self.disk.lose_unsynced_writes();
        network.drop_lines(self.node(), KEEPALIVE);
    }

    /// After so many `good` ones.
    pub fn lose_power_at_sync(&self, good: u32) {
        self.disk.fail_at_sync(good);
    }

    /// Says whether it has begun.
    pub fn change(&mut self, change: Change, network: &Network) -> bool {
        let awake = self.daemon.as_mut().filter(|_| self.idle_until <= network.now);
        awake.is_some_and(|daemon| daemon.driver.change(change).is_ok())
    }

    /// As SIGSTOP does.
    pub fn pause(&mut self, until: Moment, network: &mut Network) {
        self.idle_until = self.idle_until.max(until);
        network.deafen(self.node(), until);
    }

    /// The core thread hangs while Raft goes on, so it may come back to a term that is over.
    pub fn stall(&mut self, until: Moment) {
        self.daemon.iter_mut().for_each(|daemon| daemon.stalled_until = until);
    }

    /// Cuts it off from the other masters as it proposes an entry of the kind that is awaited.
    pub fn ambush(&mut self, awaits: Ambush) {
        self.daemon.iter_mut().for_each(|daemon| daemon.ambush = Some(awaits));
    }

    pub fn set_clock_error(&mut self, milliseconds: i64) {
        self.clock_error = milliseconds;
    }

    /// Ends the faults that do not run out by themselves.
    pub fn heal(&mut self) {
        self.clock_error = 0;
        self.disk.mend();
        self.daemon.iter_mut().for_each(|daemon| daemon.ambush = None);
    }

    fn stop(&mut self, until: Moment) {
        (self.daemon, self.idle_until) = (None, until.max(self.idle_until));
        self.inbox.clear();
        self.disk.mend();
    }
}
