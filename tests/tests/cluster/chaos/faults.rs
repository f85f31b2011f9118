//! What goes wrong.

use fastrand::Rng;

use super::farm::{EVERYONE, Farm, HOSTS, MASTERS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillLeader,
    KillAllMasters,
    KillSlave,
    PauseLeader,
    PauseSlave,
    IsolateLeader,
    /// Slaves still reach it.
    PartLeaderFromMasters,
    /// It is heard, and hears nobody.
    DeafenLeader,
    IsolateHost,
    /// It takes orders, and its reports are dropped.
    MuteHost,
    RebootLeader,
    RebootHost,
    /// The first host is isolated until its jobs are UNKWN. It has rounds of its own.
    SilenceHost,
}

pub const FAULTS: [Fault; 12] = [
    Fault::KillLeader,
    Fault::KillAllMasters,
    Fault::KillSlave,
    Fault::PauseLeader,
    Fault::PauseSlave,
    Fault::IsolateLeader,
    Fault::PartLeaderFromMasters,
    Fault::DeafenLeader,
    Fault::IsolateHost,
    Fault::MuteHost,
    Fault::RebootLeader,
    Fault::RebootHost,
];

impl Fault {
    /// It lasts until [`Farm::mend`].
    pub fn strike(self, farm: &mut Farm, leader: usize, random: &mut Rng) {
        let host = random.usize(HOSTS);
        match self {
            Self::KillLeader => farm.kill(leader),
            Self::KillAllMasters => MASTERS.for_each(|master| farm.kill(master)),
            Self::KillSlave => farm.kill(host),
            Self::PauseLeader => farm.pause(leader),
            Self::PauseSlave => farm.pause(host),
            Self::IsolateLeader => farm.part(leader, EVERYONE),
            Self::PartLeaderFromMasters => farm.part(leader, MASTERS),
            Self::DeafenLeader => EVERYONE.for_each(|other| farm.cut(other, leader)),
            Self::IsolateHost => farm.part(host, EVERYONE),
            Self::SilenceHost => farm.part(HOSTS.start, EVERYONE),
            Self::MuteHost => MASTERS.for_each(|master| farm.cut(host, master)),
            Self::RebootLeader => farm.switch_off(leader),
            Self::RebootHost => farm.switch_off(host),
        }
    }
}
