//! Tells the site's program of unmet demand and idle hosts.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use muster_model::{Elapsed, HostName, SizeUnit, Slots, Timestamp};
use muster_scheduler::Unmet;
use muster_state::{Change, Holding, State};

use super::Leading;
use super::departing::is_dynamic;
use super::sessions::SILENCE;
use crate::{Action, IdleHost, Outlook, Want};

/// The most kinds of job in one outlook.
const MOST_WANTS: usize = 1000;

#[derive(Default)]
pub(super) struct Provisioning {
    last_told: Option<Elapsed>,
    /// The first outlook since which each host has had nothing to do.
    idle_since: BTreeMap<HostName, Elapsed>,
}

impl Provisioning {
    /// A job may come and go between two outlooks.
    pub(super) fn observe(&mut self, state: &State, change: &Change) {
        if let Change::Started(element) = change
            && let Some(attempt) = state.jobs().attempt(*element)
        {
            attempt.shares.iter().for_each(|share| _ = self.idle_since.remove(&share.host));
        }
    }
}

impl Leading<'_> {
    pub(super) fn provision_if_due(&mut self) {
        let Some(config) = self.state.config() else { return };
        let Some(provisioner) = &config.parameters.provisioner else { return };
        let (now, last_told) = (self.now.elapsed, self.leader.provisioning.last_told);
        let waited = now.since(last_told.unwrap_or(self.leader.elected.1));
        // Jobs that are about to start are no demand, but a scheduler that never rests must not hide it.
        let is_settled = !self.leader.has_plan_in_flight && !self.leader.scheduler.has_work();
        let patience = provisioner.interval * if is_settled { 1 } else { 2 };
        if waited < patience || self.awaits_hosts() {
            return;
        }
        self.leader.provisioning.last_told = Some(now);
        let (wall, loads) = (self.now.wall, self.leader.sessions.loads());
        let dynamic_hosts = loads.keys().filter(|host| is_dynamic(config, host));
        let outlook = Outlook {
            cluster: config.name.to_string(),
            time: wall.0 / 1000,
            dynamic_hosts: dynamic_hosts.map(ToString::to_string).collect(),
            demand: self.survey().unmet(MOST_WANTS).into_iter().map(|it| want(it, wall)).collect(),
            idle_hosts: self.idle_hosts(),
        };
        self.actions.push(Action::Provision(provisioner.clone(), outlook.into()));
    }

    /// Until the hosts have found a new leader, all that waits looks unmet.
    fn awaits_hosts(&self) -> bool {
        self.now.elapsed.since(self.leader.elected.1) < SILENCE
            && self.leader.sessions.loads().len() < self.state.hosts().iter().len()
    }

    fn idle_hosts(&mut self) -> Vec<IdleHost> {
        let (state, config, now) = (self.state, self.config(), self.now.elapsed);
        let (promised, mut idle) = (self.promised_hosts(), Vec::new());
        let earlier = mem::take(&mut self.leader.provisioning.idle_since);
        for name in self.leader.sessions.loads().keys().filter(|it| !promised.contains(*it)) {
            let slots = state.hosts().life(name).map(|it| config.hosts.slots(name, &it.facts));
            if slots > Some(Slots::ZERO) && *state.hosts().holding(name) == Holding::default() {
                let since = earlier.get(name).copied().unwrap_or(now);
                self.leader.provisioning.idle_since.insert(name.clone(), since);
                idle.push(IdleHost {
                    name: name.to_string(),
                    idle_seconds: now.since(since).as_secs(),
                    dynamic: is_dynamic(config, name),
                    closed: state.administration().locks(name).is_some(),
                });
            }
        }
        idle
    }

    /// Those with slots that are kept for a pending job, or booked.
    fn promised_hosts(&mut self) -> BTreeSet<HostName> {
        let booked = self.state.administration().reservations().values();
        let mut hosts: BTreeSet<_> = booked.flat_map(|it| it.hosts.keys()).cloned().collect();
        let survey = self.survey();
        let gathered = survey.earmarks().flat_map(|(_, earmark)| &earmark.gathered);
        hosts.extend(gathered.map(|(host, _)| host.clone()));
        hosts
    }
}

fn want(Unmet { first, elements }: Unmet, now: Timestamp) -> Want {
    let demand = &first.spec.demand;
    Want {
        queue: first.spec.queue.to_string(),
        user: first.spec.user.to_string(),
        jobs: elements,
        slots_each: demand.min_slots.0,
        requirement: demand.requirement.normal_form(SizeUnit::Mega),
        hosts: demand.hosts.as_ref().map(ToString::to_string),
        exclusive: demand.is_exclusive,
        waited_seconds: now.since(first.submitted).as_secs(),
    }
}
