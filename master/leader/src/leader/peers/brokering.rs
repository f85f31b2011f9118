//! The broker's turn, which comes between two passes: what is forwarded, and what is recalled.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_messages::Quote;
use muster_model::{ClusterName, Destination, Elapsed, Handoff, HandoffNumber, Job, JobGroupName};
use muster_multicluster::{Backlog, Bid, Prospect, allot};
use muster_scheduler::{Bucket, Entering, Prediction};
use muster_state::{Brokerage, Command};

use super::quoting::MOST_QUOTED;
use crate::leader::Leading;
use crate::leader::proposals::Purpose;
use crate::links::destinations;

/// With nothing to stir it, the broker has a turn this often.
const IDLE_INTERVAL: Duration = Duration::from_millis(100);

/// Hand-offs are looked at for recall this often, and the hosts for whether a bucket could run here.
const REVIEW_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Brokering {
    /// Whether anything has happened that may let a job go.
    pub(super) is_stirred: bool,
    /// Whether the scheduler has had a whole pass since the broker's last turn, and since any loan changed.
    pub(super) may_go: bool,
    /// The guests that have come since the latest pass began.
    pub(super) unscheduled_guests: u32,
    last_turn: Elapsed,
    last_review: Elapsed,
    /// Whether no host here could run each bucket.
    homeless: BTreeMap<Bucket, bool>,
    /// Until when each queue counts as stuck: for as long again as the job had waited there.
    stuck: BTreeMap<Destination, Elapsed>,
}

/// One turn.
#[derive(Default)]
struct Turn {
    brokerage: Brokerage,
    /// How many elements it has given each peer, and each job group.
    sent: BTreeMap<ClusterName, u32>,
    entering: Entering,
}

impl Leading<'_> {
    pub(in crate::leader) fn note_pass_begun(&mut self) {
        self.leader.peers.brokering.unscheduled_guests = 0;
    }

    pub(in crate::leader) fn note_pass_ended(&mut self) {
        let brokering = &mut self.leader.peers.brokering;
        (brokering.may_go, brokering.is_stirred) = (true, true);
    }

    /// Only with no pass under way and no plan in flight. Its entry takes the place of a plan.
    pub(in crate::leader) fn broker_if_due(&mut self) {
        if self.state.peers().iter().len() == 0 {
            return;
        }
        self.answer_queries();
        let (brokering, now) = (&mut self.leader.peers.brokering, self.now.elapsed);
        let is_due = brokering.is_stirred || now.since(brokering.last_turn) >= IDLE_INTERVAL;
        if !(is_due && (brokering.may_go || !self.leader.scheduler.has_work())) {
            return;
        }
        (brokering.is_stirred, brokering.may_go, brokering.last_turn) = (false, false, now);
        let mut turn = Turn::default();
        self.forward(&mut turn);
        turn.brokerage.loans = self.share_tokens();
        if now.since(self.leader.peers.brokering.last_review) >= REVIEW_INTERVAL {
            self.leader.peers.brokering.last_review = now;
            self.leader.peers.brokering.homeless.clear();
            turn.brokerage.recalls = self.recalls();
        }
        if !turn.brokerage.is_empty() {
            self.leader.has_plan_in_flight = true;
            let command =
                Command::Broker { amendment: self.state.amendment(), brokerage: turn.brokerage };
            self.propose(command, Purpose::Plan);
        }
    }

    fn forward(&mut self, turn: &mut Turn) {
        let (state, now) = (self.state, self.now);
        let buckets =
            self.leader.scheduler.survey(state, self.leader.sessions.loads(), now).forwardable();
        let buckets: Vec<_> = buckets.into_iter().map(|(bucket, job)| (bucket, job.id)).collect();
        let wanted: BTreeSet<_> = buckets.iter().map(|(bucket, _)| bucket).collect();
        for stream in self.leader.peers.links.0.values_mut().filter_map(|link| link.stream.as_mut())
        {
            // A bucket that has just run dry often fills again at once.
            stream.quotes.retain(|(bucket, _), it| {
                wanted.contains(bucket) || it.due.is_none_or(|due| now.elapsed < due)
            });
        }
        for (bucket, job) in &buckets {
            if turn.brokerage.forwards.len() < MOST_QUOTED as usize {
                self.forward_bucket(bucket, state.jobs().get(*job).expect("it is ready"), turn);
            }
        }
    }

    fn forward_bucket(&mut self, bucket: &Bucket, first: &Job, turn: &mut Turn) {
        let (mut places, mut bids, mut is_complete) = (Vec::new(), Vec::new(), true);
        for (destination, preference) in destinations(&first.spec, self.config(), self.state) {
            match self.quote(bucket, first, &destination, MOST_QUOTED / 4) {
                Some(quote) if quote.refusal.is_empty() => {
                    bids.push(self.bid(&quote, &destination, preference, turn));
                    places.push(destination);
                }
                Some(_) => {}
                None => {
                    is_complete &= self.leader.peers.links.stream(&destination.cluster).is_none()
                }
            }
        }
        let most = bids.iter().map(|bid| bid.room + bid.seats).sum::<u32>().min(MOST_QUOTED);
        if most == 0 || self.survey().room(&first.spec, 1) > 0 {
            return;
        }
        let at_home = self.prospect(bucket, first, &bids);
        let patience =
            self.config().queue(&first.spec.queue).and_then(|it| it.forwarding.forward_after);
        let (now, survey) = (self.now.wall, self.survey());
        let is_overdue = |job: &Job| patience.is_some_and(|it| job.submitted + it <= now);
        let ready = survey.ready(bucket, &turn.entering).take(most as usize);
        let ready: Vec<_> = ready.map(|(job, element)| (element, is_overdue(job))).collect();
        let overdue = ready.iter().take_while(|(_, is_overdue)| *is_overdue).count() as u32;
        let (firsts, last) =
            allot(Backlog { ready: ready.len() as u32, overdue, at_home }, &bids, is_complete);
        let last = survey.hindmost(bucket).zip(last).filter(|_| firsts.is_empty());
        for (element, chosen) in ready.iter().map(|(element, _)| *element).zip(firsts).chain(last) {
            let groups = first.spec.extras().job_group.iter().flat_map(JobGroupName::lineage);
            groups.for_each(|group| *turn.entering.entry(group).or_default() += 1);
            *turn.sent.entry(places[chosen].cluster.clone()).or_default() += 1;
            turn.brokerage.forwards.push((element, places[chosen].clone()));
        }
        if last.is_some() {
            self.leader.peers.forecasts.forget();
        }
    }

    /// What has been sent since the quote first fills its room, and then its seats.
    fn bid(
        &self,
        quote: &Quote,
        destination: &Destination,
        preference: (u32, u32),
        turn: &Turn,
    ) -> Bid {
        let last =
            self.state.peers().get(&destination.cluster).map_or(0, |peer| peer.outgoing.last.0);
        let in_flight = u32::try_from(last.saturating_sub(quote.as_of)).unwrap_or(u32::MAX);
        let sent =
            in_flight.saturating_add(turn.sent.get(&destination.cluster).copied().unwrap_or(0));
        let seated = sent.saturating_sub(quote.room);
        let wait = quote.wait_seconds.filter(|_| seated == 0).map(Duration::from_secs);
        Bid {
            preference,
            room: quote.room.saturating_sub(sent),
            seats: quote.seats.saturating_sub(seated),
            waiting: quote.waiting.saturating_add(seated),
            prospect: wait.map_or(Prospect::Unknown, Prospect::After),
            is_stuck: self.leader.peers.brokering.stuck.contains_key(destination),
        }
    }

    fn prospect(&mut self, bucket: &Bucket, first: &Job, bids: &[Bid]) -> Prospect {
        let known = self.leader.peers.brokering.homeless.get(bucket).copied();
        let is_homeless =
            known.unwrap_or_else(|| self.survey().impossibility(&first.spec).is_some());
        self.leader.peers.brokering.homeless.insert(bucket.clone(), is_homeless);
        if is_homeless {
            return Prospect::Never;
        }
        match bids
            .iter()
            .any(|bid| bid.prospect != Prospect::Unknown)
            .then(|| self.forecast(&first.spec))
        {
            Some(Prediction::At(start, _) | Prediction::NotBefore(start)) => {
                Prospect::After(start.since(self.now.wall))
            }
            _ => Prospect::Unknown,
        }
    }

    fn recalls(&mut self) -> Vec<(ClusterName, HandoffNumber)> {
        let (jobs, now) = (self.state.jobs(), self.now.elapsed);
        let open = self.state.peers().iter().flat_map(|(_, peer)| peer.outgoing.open.values());
        let open = open.filter_map(|element| jobs.get(element.job).zip(jobs.handoff(*element)));
        let stuck = open.filter(|(job, handoff)| self.is_stuck(job, handoff));
        let stuck: Vec<_> = stuck.take(MOST_QUOTED as usize).map(|(_, handoff)| handoff).collect();
        let places = &mut self.leader.peers.brokering.stuck;
        places.retain(|_, until| now < *until);
        places.extend(
            stuck.iter().map(|it| (it.destination.clone(), now + now.since(it.since.elapsed))),
        );
        stuck.into_iter().map(|it| (it.destination.cluster.clone(), it.number)).collect()
    }

    /// A job that has nowhere else to go would only be sent back.
    fn is_stuck(&self, job: &Job, handoff: &Handoff) -> bool {
        let config = self.config();
        let waits = handoff.attempt.is_none() && handoff.stop.is_none() && !handoff.is_withdrawn();
        let Some(queue) = config.queue(&job.spec.queue).filter(|_| waits) else { return false };
        let may_stay = || {
            config.may_run_here(&job.spec) && self.names().hosts_on(&queue.hosts).next().is_some()
        };
        let has_other = || {
            destinations(&job.spec, config, self.state).iter().any(|(other, _)| {
                *other != handoff.destination
                    && self.leader.peers.links.stream(&other.cluster).is_some()
            })
        };
        queue
            .forwarding
            .recall_after
            .is_some_and(|it| handoff.since.elapsed + it <= self.now.elapsed)
            && (has_other() || may_stay())
    }
}
