//! When each licence server is polled, and whose checkouts are removed from it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_ledger::{Evidence, Poll, Server, Status, Suspect};
use muster_model::{Elapsed, ElementId, Ending, Licences, bounds};
use muster_scheduler::Return;
use muster_state::Change;
use muster_state::journal::Event;

use super::Leading;
use crate::{Action, PollId, Removal};

/// The servers are gone through no more often than this.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

/// While a victim's tokens are awaited, a server is polled again after this, and then ever less often.
const EAGER_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Polling {
    /// `None` when the configuration has to be read again.
    next_look: Option<Elapsed>,
    servers: BTreeMap<Server, Watch>,
    /// When each victim's checkouts were last removed from each server.
    removals: BTreeMap<(ElementId, Server), Elapsed>,
}

/// One server has at most one poll under way.
#[derive(Default)]
struct Watch {
    /// When the latest poll began.
    began: Option<Elapsed>,
    due: Elapsed,
    /// Set while it is under way, to the attempts with tokens that have ended meanwhile.
    ended: Option<Vec<Suspect>>,
}

impl Leading<'_> {
    pub(super) fn tell_polls(&mut self, change: &Change) {
        match change {
            Change::Configured => self.leader.polling.next_look = None,
            Change::Journalled(record)
                if let Event::Ended { element, user, attempt: Some(attempt), outcome, .. } = &record.event
                    && !attempt.holdings.is_empty()
                    // What a lost one has checked out stays in use.
                    && outcome.ending != Ending::Lost =>
            {
                let suspect = Suspect {
                    has_ended: true,
                    recall: None,
                    ..self.suspect(*element, user, attempt)
                };
                let watches = self.leader.polling.servers.values_mut();
                watches.filter_map(|it| it.ended.as_mut()).for_each(|it| it.push(suspect.clone()));
            }
            _ => {}
        }
    }

    pub(super) fn poll_if_due(&mut self) {
        let Some(licences) = self.state.config().map(|config| &config.licences) else { return };
        let (polling, now) = (&mut self.leader.polling, self.now.elapsed);
        match polling.next_look {
            None => polling.watch(licences),
            Some(next) if now < next => return,
            Some(_) => {}
        }
        polling.next_look = Some(now + LOOK_INTERVAL);
        self.leader.scheduler.returns().for_each(|awaited| polling.hasten(licences, awaited));
        for (server, watch) in &mut polling.servers {
            let is_due = watch.ended.is_none() && watch.due <= now;
            let Some(domain) = licences.domain(&server.domain).filter(|_| is_due) else { continue };
            // A new leader's first poll may come before the hosts have listed their processes.
            let longest = watch.began.map_or(bounds::HEARTBEAT, |_| Duration::MAX);
            let due = now + domain.interval.min(longest);
            *watch = Watch { began: Some(now), due, ended: Some(Vec::new()) };
            let poll = PollId { server: server.clone(), term: self.leader.term, began: now };
            self.actions.push(Action::Poll(poll, domain.clone().into()));
        }
    }

    pub(super) fn on_polled(&mut self, poll: &PollId, answer: Result<Status, String>) {
        let watch = self.leader.polling.servers.get_mut(&poll.server);
        let watch =
            watch.filter(|it| poll.term == self.leader.term && it.began == Some(poll.began));
        let Some(ended) = watch.and_then(|watch| watch.ended.take()) else { return };
        let (licences, PollId { server, began, .. }) = (&self.config().licences, poll);
        match &answer {
            Ok(status) => {
                let suspects = &self.suspects(status, ended);
                let poll =
                    Poll { server, began: *began, ended: self.now.elapsed, status, suspects };
                self.leader.scheduler.observe_poll(licences, &poll);
                self.leader.peers.outdate_quotas();
                self.remove_checkouts(licences, &poll);
            }
            Err(why) => self.leader.scheduler.observe_failed_poll(licences, server, why.clone()),
        }
    }

    /// Only those that a victim still had after it stopped, and that cannot be another job's.
    fn remove_checkouts(&mut self, licences: &Licences, poll: &Poll) {
        let (polling, scheduler) = (&mut self.leader.polling, &self.leader.scheduler);
        let awaited: BTreeSet<_> = scheduler.returns().map(|it| it.element).collect();
        polling.removals.retain(|(element, _), _| awaited.contains(element));
        let victims: Vec<_> =
            scheduler.returns().filter(|it| polling.is_removal_due(it, poll)).collect();
        let mut checkouts = Vec::new();
        for Return { element, pool, .. } in victims {
            let tied = scheduler.ledger().tied(pool).filter(|(holder, server, sighting)| {
                let is_sure = sighting.holder.is_some_and(|(_, it)| it >= Evidence::Alone);
                *holder == element && *server == poll.server && is_sure
            });
            for (.., sighting) in tied {
                polling.removals.insert((element, poll.server.clone()), poll.ended);
                checkouts.push((sighting.licence.clone(), sighting.checkout.clone()));
            }
        }
        if let Some(domain) = licences.domain(&poll.server.domain).filter(|_| !checkouts.is_empty())
        {
            let (domain, address) = (domain.clone(), poll.server.address.clone());
            self.actions.push(Action::Remove(Removal { domain, address, checkouts }.into()));
        }
    }
}

impl Polling {
    /// Each is due at once, since a feature may be new.
    fn watch(&mut self, licences: &Licences) {
        let servers = licences.pools.iter().flat_map(|pool| licences.servers(pool));
        let servers: BTreeSet<_> = servers.map(|(domain, it)| Server::new(domain, it)).collect();
        self.servers.retain(|server, _| servers.contains(server));
        servers.into_iter().for_each(|it| self.servers.entry(it).or_default().due = Elapsed(0));
    }

    fn hasten(&mut self, licences: &Licences, awaited: Return) {
        let Some(stopped) = awaited.stopped else { return };
        for (domain, address) in licences.servers(awaited.pool) {
            let Some(watch) = self.servers.get_mut(&Server::new(domain, address)) else { continue };
            let due = match watch.began.filter(|began| *began > stopped) {
                Some(began) => began + EAGER_INTERVAL.max(began.since(stopped) / 4),
                None => Elapsed(stopped.0 + 1),
            };
            watch.due = watch.due.min(due);
        }
    }

    fn is_removal_due(&self, awaited: &Return, poll: &Poll) -> bool {
        let (terms, stopped) = (awaited.pool.recall, awaited.stopped.filter(|it| *it < poll.began));
        let last = self.removals.get(&(awaited.element, poll.server.clone()));
        stopped.zip(terms.removal).is_some_and(|(stopped, period)| {
            last.is_none_or(|last| {
                poll.began < stopped + period && poll.began.since(*last) >= terms.removal_interval
            })
        })
    }
}
