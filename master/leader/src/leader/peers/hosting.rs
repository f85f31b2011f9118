//! Takes or refuses the jobs that a peer offers, and its orders for them.

use std::sync::Arc;
use std::time::Duration;

use muster_messages::{HandoffOrders, Offer, handoff_orders};
use muster_model::{
    ClusterName, Ending, HandoffNumber, Job, JobId, JobSpec, Order, Outcome, Place, QueueName,
    Termination, Timestamp,
};
use muster_state::{Arrival, Command, Submit, Whose};

use super::sending::BATCH;
use crate::Closing;
use crate::admission::{admit_guest, guest_element};
use crate::leader::Leading;
use crate::leader::controlling::read_action;
use crate::leader::proposals::Purpose;

/// The most guests that wait in one queue, whatever `IMPT_JOBBKLG` allows.
const MOST_WAITING: u32 = 100_000;

/// The most guests of one peer whose end it has yet to log.
const MOST_GUESTS: usize = 1_000_000;

/// For how long a queue takes no guests of a user whom its hosts could not act as.
const UNKNOWN_USER_PAUSE: Duration = Duration::from_mins(10);

/// More than any hand-off keeps.
const MOST_ORDERS: usize = 64;

impl Leading<'_> {
    pub(super) fn receive(
        &mut self,
        cluster: &ClusterName,
        offers: Vec<Offer>,
        orders: Vec<HandoffOrders>,
        settled: &[u64],
    ) -> Result<(), Closing> {
        let count = offers
            .iter()
            .map(|it| it.elements.len())
            .sum::<usize>()
            .max(orders.len() + settled.len());
        if count > BATCH {
            return Err(Closing::Invalid(format!("A message may name at most {BATCH} hand-offs")));
        } else if count == 0 {
            return Ok(());
        }
        self.check_room()?;
        let mut arrivals: Vec<_> =
            offers.iter().flat_map(|offer| self.judge_offer(cluster, offer)).collect();
        for HandoffOrders { number, orders, recalls } in orders {
            let orders =
                orders.into_iter().take(MOST_ORDERS).map(read_order).collect::<Result<_, _>>();
            arrivals.push((
                HandoffNumber(number),
                Arrival::Orders { orders: orders.map_err(Closing::Invalid)?, recalls },
            ));
        }
        arrivals.extend(settled.iter().map(|number| (HandoffNumber(*number), Arrival::Settled)));
        let link = self.state.peers().get(cluster).expect("only a peer has a stream").contact.link;
        self.propose(
            Command::Receive { cluster: cluster.clone(), link, arrivals },
            Purpose::Upkeep,
        );
        Ok(())
    }

    /// The job of `offer`, unless this cluster would not take it or could never run it.
    pub(super) fn consider(
        &mut self,
        cluster: &ClusterName,
        offer: &Offer,
    ) -> Result<Submit, String> {
        if self.state.peers().get(cluster).is_some_and(|it| it.incoming.guests.len() >= MOST_GUESTS)
        {
            return Err(format!("It has its limit of {MOST_GUESTS} jobs from {cluster}"));
        }
        let submit = admit_guest(self.state, self.config(), self.now.wall, (cluster, offer))?;
        let key = (submit.spec.user.clone(), submit.spec.queue.clone());
        let unknown = self.leader.peers.unknown_users.get(&key);
        if let Some((why, _)) = unknown.filter(|(_, until)| self.now.elapsed < *until) {
            return Err(format!("A job of its user could not be launched: {why}"));
        }
        self.survey()
            .impossibility(&submit.spec)
            .map_or(Ok(submit), |why| Err(format!("No host could run it: {why}")))
    }

    /// Sends home a guest whose account no host has. Only a host can find that out.
    pub(in crate::leader) fn turn_away(&mut self, job: &JobSpec, outcome: &mut Outcome) {
        if let (Ending::LaunchFailed(why), None) = (&outcome.ending, outcome.termination) {
            let (unknown, now) = (&mut self.leader.peers.unknown_users, self.now.elapsed);
            unknown.retain(|_, (_, until)| now < *until);
            unknown.insert(
                (job.user.clone(), job.queue.clone()),
                (why.clone(), now + UNKNOWN_USER_PAUSE),
            );
            outcome.termination = Some(Termination::Recalled);
        }
    }

    /// How many guests wait in `queue`, and how many may.
    pub(super) fn backlog(&self, queue: &QueueName) -> (u32, u32) {
        let logged = self.state.jobs().totals(&Whose::Guests(queue.clone())).waiting_elements;
        let arriving = self.leader.peers.visits.values().flat_map(|visit| visit.arriving.values());
        let waiting = logged as usize + arriving.filter(|it| *it == queue).count();
        let most = self.config().queue(queue).and_then(|queue| queue.forwarding.backlog);
        (waiting as u32, most.unwrap_or(u32::MAX).min(MOST_WAITING))
    }

    fn judge_offer(
        &mut self,
        cluster: &ClusterName,
        offer: &Offer,
    ) -> Vec<(HandoffNumber, Arrival)> {
        let mut admitted = self.consider(cluster, offer);
        let mut seats = admitted.as_ref().map_or(0, |submit| self.seats(cluster, &submit.spec));
        let submitted = Timestamp(offer.submit_time.clamp(0, self.now.wall.0));
        let (place, mut arrivals) = (self.place_of(submitted), Vec::new());
        for element in &offer.elements {
            let (number, visit) = (HandoffNumber(element.number), self.visit(cluster));
            let arrival = match &mut admitted {
                Ok(job) if seats > 0 => {
                    seats -= 1;
                    visit.arriving.insert(number, job.spec.queue.clone());
                    // The first element brings them for all.
                    let blobs = std::mem::take(&mut job.blobs);
                    let spec = Arc::new(guest_element(&job.spec, element));
                    Arrival::Admitted {
                        submit: Submit { spec, blobs, ..job.clone() },
                        submitted,
                        place,
                    }
                }
                refused => {
                    let why = refused
                        .as_ref()
                        .err()
                        .map_or("its queue has reached its IMPT_JOBBKLG", String::as_str);
                    visit.refusals.insert(number, why.into());
                    Arrival::Refused
                }
            };
            arrivals.push((number, arrival));
        }
        arrivals
    }

    fn seats(&mut self, cluster: &ClusterName, job: &JobSpec) -> u32 {
        let (waiting, most) = self.backlog(&job.queue);
        let leeway = self.visit(cluster).leeway.get(&job.queue).map_or(0, |(room, _)| *room);
        (most + leeway).saturating_sub(waiting)
    }

    /// Ahead of the jobs that came here after `submitted`, and the further the earlier that is.
    fn place_of(&self, submitted: Timestamp) -> Place {
        let arrival =
            |job: &Job| job.spec.extras().home.as_ref().map_or(job.submitted, |home| home.arrived);
        let from = |id| self.state.jobs().from(JobId(id)).next();
        let (mut low, mut high) = (0, self.state.last_job().next().0);
        while low < high {
            let middle = low.midpoint(high);
            match from(middle).is_none_or(|job| arrival(job) >= submitted) {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        let later = from(low).map(|job| (job.id, arrival(job)));
        let (job, came) = later.unwrap_or((self.state.last_job().next(), self.now.wall));
        let lead_tenths =
            (came.since(submitted).as_millis() / 100).min(Place::GAP as u128 / 4) as i64;
        Place(Place::of(job).0 - 1 - lead_tenths)
    }
}

fn read_order(order: handoff_orders::Order) -> Result<Order, String> {
    let control = read_action(order.request.and_then(|request| request.action))?;
    Ok(Order { number: order.number, control, is_by_owner: order.is_by_owner })
}
