//! Quotes: what a queue of one cluster would do with a kind of job from another.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use muster_messages::{Offer, Quote, QuoteQuery, Submission};
use muster_model::{ClusterName, Demand, Destination, Elapsed, Job, JobSpec, QueueName, Shared};
use muster_scheduler::{Bucket, Prediction};

use crate::leader::Leading;
use crate::{CallId, offers, tidings};

/// The most elements that one quote lets a peer send. It asks again while they are on their way.
pub(super) const MOST_QUOTED: u32 = 1000;

/// A quote is asked for again after this. Hand-offs that move make it the shorter one.
const LIFETIME: Duration = Duration::from_millis(500);
const SHORT_LIFETIME: Duration = Duration::from_millis(2);

/// The most queries that one stream has unanswered, and that one tick answers.
pub(super) const MOST_QUERIES: usize = 16;

/// A forecast takes some tens of milliseconds, so they are spaced and kept.
const FORECAST_PAUSE: Duration = Duration::from_millis(500);
const FORECAST_LIFETIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Forecasts {
    /// The queries that wait for the end of a pass, since only then is what is free known.
    pub(super) queries: Vec<(ClusterName, CallId, QuoteQuery)>,
    known: BTreeMap<(QueueName, Shared<Demand>), (Prediction, Elapsed)>,
    next: Elapsed,
}

impl Forecasts {
    /// For when a job has gone on the strength of one.
    pub(super) fn forget(&mut self) {
        self.known.clear();
    }
}

impl Leading<'_> {
    /// Asks for a quote if one is due, and returns the latest.
    pub(super) fn quote(
        &mut self,
        bucket: &Bucket,
        job: &Job,
        destination: &Destination,
        count: u32,
    ) -> Option<Quote> {
        let (now, config) = (self.now.elapsed, self.config());
        let stream = self.leader.peers.links.stream_mut(&destination.cluster)?;
        let (key, id) = ((bucket.clone(), destination.queue.clone()), stream.next_id());
        let new = || crate::links::Quoting { due: Some(now), ..Default::default() };
        let quoting = stream.quotes.entry(key.clone()).or_insert_with(new);
        let is_due =
            |due| due <= now || (quoting.is_outdated && due + SHORT_LIFETIME <= now + LIFETIME);
        if quoting.due.is_some_and(is_due) && stream.queries.len() < MOST_QUERIES {
            (quoting.due, quoting.is_outdated) = (None, false);
            let offer = offers::offer(job, destination, config);
            let script = job.spec.program.command.to_vec();
            let submission = offer.submission.map(|it| Submission { script, ..it });
            stream.outbox.queries.push(QuoteQuery {
                id,
                offer: Some(Offer { submission, ..offer }),
                count,
            });
            stream.queries.insert(id, key);
        }
        quoting.quote.clone()
    }

    pub(super) fn on_quotes(&mut self, cluster: &ClusterName, quotes: Vec<Quote>) {
        let Some(stream) = self.leader.peers.links.stream_mut(cluster) else { return };
        for quote in quotes {
            if let Some(quoting) =
                stream.queries.remove(&quote.id).and_then(|key| stream.quotes.get_mut(&key))
            {
                let (room, seats) = (quote.room.min(MOST_QUOTED), quote.seats.min(MOST_QUOTED));
                quoting.quote =
                    Some(Quote { refusal: tidings::bounded(quote.refusal), room, seats, ..quote });
                quoting.due = Some(self.now.elapsed + LIFETIME);
                self.leader.peers.brokering.is_stirred = true;
            }
        }
    }

    pub(super) fn outdate_quotes(&mut self, cluster: &ClusterName) {
        let quotes = self
            .leader
            .peers
            .links
            .stream_mut(cluster)
            .into_iter()
            .flat_map(|it| it.quotes.values_mut());
        quotes.for_each(|quoting| quoting.is_outdated = true);
        self.leader.peers.brokering.is_stirred = true;
    }

    pub(super) fn answer_queries(&mut self) {
        let mut queries = mem::take(&mut self.leader.peers.forecasts.queries);
        queries.retain(|(cluster, call, _)| self.is_visiting(cluster, *call));
        self.leader.peers.forecasts.queries = queries.split_off(queries.len().min(MOST_QUERIES));
        for (cluster, _, query) in queries {
            let quote = self.work_out_quote(&cluster, &query);
            let quote = quote.unwrap_or_else(|refusal| Quote { refusal, ..Quote::default() });
            self.visit(&cluster).outbox.quotes.push(Quote { id: query.id, ..quote });
        }
    }

    fn work_out_quote(
        &mut self,
        cluster: &ClusterName,
        query: &QuoteQuery,
    ) -> Result<Quote, String> {
        let job = self.consider(cluster, query.offer.as_ref().ok_or("The query has no job")?)?.spec;
        if let Some(obstacle) = self.survey().closure(&job) {
            return Err(obstacle.to_string());
        }
        let (waiting, most) = self.backlog(&job.queue);
        let arriving =
            self.leader.peers.visits.values().map(|it| it.arriving.len()).sum::<usize>() as u32;
        let unseen = arriving + self.leader.peers.brokering.unscheduled_guests;
        let free = self
            .survey()
            .room(&job, query.count.min(MOST_QUOTED).saturating_add(unseen.min(MOST_QUOTED)));
        let room = free.saturating_sub(unseen);
        let wait = match (room < query.count).then(|| self.forecast(&job)) {
            Some(Prediction::At(start, _)) => Some(start.since(self.now.wall).as_secs()),
            _ => None,
        };
        let (now, logged) =
            (self.now.elapsed, self.state.peers().get(cluster).map(|it| it.incoming.last));
        let visit = self.visit(cluster);
        let (leeway, since) = visit.leeway.entry(job.queue.clone()).or_default();
        if room >= *leeway || now.since(*since) > FORECAST_LIFETIME {
            (*leeway, *since) = (room, now);
        }
        let as_of = logged.max(visit.arriving.keys().next_back().copied()).unwrap_or_default().0;
        Ok(Quote {
            room,
            seats: most.saturating_sub(waiting),
            waiting,
            wait_seconds: wait,
            as_of,
            ..Quote::default()
        })
    }

    /// When one more job like `job` would start here. It may be some seconds old, or unknown for now.
    pub(super) fn forecast(&mut self, job: &Arc<JobSpec>) -> Prediction {
        let (now, key) = (self.now.elapsed, (job.queue.clone(), job.demand.clone()));
        let forecasts = &mut self.leader.peers.forecasts;
        forecasts.known.retain(|_, (_, made)| now.since(*made) < FORECAST_LIFETIME);
        if let Some((known, _)) = forecasts.known.get(&key) {
            return *known;
        } else if now < forecasts.next {
            return Prediction::Unknown;
        }
        forecasts.next = now + FORECAST_PAUSE;
        let prediction = self.survey().forecast(job);
        self.leader.peers.forecasts.known.insert(key, (prediction, now));
        prediction
    }
}
