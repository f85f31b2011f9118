//! The attempts to which the checkouts in a poll may belong.

use std::collections::BTreeSet;

use muster_ledger::{Status, Suspect};
use muster_model::{Attempt, Elapsed, ElementId, HostName, UserName, bounds};

use super::Leading;

impl Leading<'_> {
    /// Those that have `ended` since the poll began, and those that run as the user of a checkout
    /// on its host. Of a requeued element only the earlier attempt counts.
    pub(super) fn suspects(&self, status: &Status, mut ended: Vec<Suspect>) -> Vec<Suspect> {
        let checkouts = status.licences.values().flat_map(|licence| &licence.checkouts);
        let places = checkouts.filter_map(|it| Some((it.user.as_str(), it.host.parse().ok()?)));
        let places: BTreeSet<(&str, HostName)> = places.collect();
        let (mut known, hosts) = (BTreeSet::new(), self.state.hosts());
        ended.retain(|suspect| known.insert(suspect.element));
        let holdings = hosts.iter().map(|(name, _)| hosts.holding(name));
        let running =
            holdings.take_while(|_| !places.is_empty()).flat_map(|it| it.attempts.values());
        let suspect = |element: &ElementId| {
            let (job, attempt) =
                (self.state.jobs().get(element.job)?, self.state.jobs().attempt(*element)?);
            let user = &job.spec.user;
            let mut own = attempt.shares.iter().map(|share| (user.as_str(), share.host.clone()));
            own.any(|place| places.contains(&place)).then(|| self.suspect(*element, user, attempt))
        };
        ended.extend(running.filter(|element| !known.contains(element)).filter_map(suspect));
        ended
    }

    pub(super) fn suspect(
        &self,
        element: ElementId,
        user: &UserName,
        attempt: &Attempt,
    ) -> Suspect {
        let (sessions, licences) = (&self.leader.sessions, &self.config().licences);
        let sample = sessions.usage(attempt).and_then(|usage| usage.sample.as_ref());
        let whole = sample.filter(|sample| sample.pids.len() < bounds::SAMPLED_PROCESSES);
        let sampled = whole.zip(sessions.heard(attempt.first_host()));
        let allotments = attempt.shares.iter().flat_map(|share| &share.allotments);
        let features = allotments.filter_map(|allotment| licences.feature(&allotment.resource));
        let mut hosts = BTreeSet::new();
        Suspect {
            element,
            user: user.clone(),
            hosts: attempt
                .shares
                .iter()
                .map(|it| it.host.clone())
                .filter(|it| hosts.insert(it.clone()))
                .collect(),
            started: attempt.started.elapsed,
            pids: sample.map(|sample| sample.pids.clone()).unwrap_or_default(),
            sampled: sampled
                .map(|(it, heard)| Elapsed(heard.0.saturating_sub(it.age_milliseconds))),
            declared: features
                .map(|feature| (feature.clone(), attempt.declared(feature)))
                .collect(),
            is_paused: attempt.paused_since().is_some(),
            recall: attempt.recall,
            has_ended: false,
        }
    }
}
