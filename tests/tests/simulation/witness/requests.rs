//! What users ask, and what they are told.

use std::collections::BTreeMap;

use muster_messages::{JobState, JobView, Verdict, reply};

use super::{Promise, Witness};
use crate::network::Moment;
use crate::site::Cluster;
use crate::users::{Errand, Tag, Verb, Work};

/// A piece of work, and what its owner has done about it.
pub(super) struct Commission {
    pub(super) work: Work,
    /// Its ID, and when the owner learned it.
    pub(super) acknowledged: Option<(u64, Moment)>,
    pub(super) is_journalled: bool,
    pub(super) is_kill_asked: bool,
    pub(super) is_kill_acknowledged: bool,
    pub(super) requeues_asked: u32,
    /// By index.
    pub(super) careers: BTreeMap<u32, Career>,
}

/// What has become of one element, in both clusters.
#[derive(Default)]
pub(super) struct Career {
    pub(super) launches: u32,
    /// How often it has asked for a requeue, been requeued by a preemption, or been due a rerun.
    pub(super) excuses: u32,
    pub(super) was_evicted: bool,
    pub(super) was_lost: bool,
}

impl Witness {
    pub fn next_tag(&self) -> Tag {
        Tag(self.commissions.len())
    }

    /// In the order in which they were asked for.
    pub fn acknowledged_jobs(
        &self,
        cluster: Cluster,
    ) -> impl DoubleEndedIterator<Item = (&Work, u64)> + Clone {
        let own = self.commissions.iter().filter(move |it| it.work.home == cluster);
        own.filter_map(|it| Some((&it.work, it.acknowledged?.0)))
    }

    pub fn asked(&mut self, user: &str, errand: &Errand) {
        match *errand {
            Errand::Submit(work) => self.commissions.push(Commission {
                work,
                acknowledged: None,
                is_journalled: false,
                is_kill_asked: false,
                is_kill_acknowledged: false,
                requeues_asked: 0,
                careers: BTreeMap::new(),
            }),
            Errand::Control(verb, tag, _) if self.commissions[tag.0].work.user == user => {
                let commission = &mut self.commissions[tag.0];
                commission.is_kill_asked |= verb == Verb::Kill;
                // It may find a killed attempt not yet ended, and then brings the job back.
                commission.is_kill_acknowledged &= verb != Verb::Requeue;
                commission.requeues_asked += u32::from(verb == Verb::Requeue);
            }
            _ => {}
        }
    }

    pub fn retried(&mut self, errand: &Errand) {
        if let Errand::Submit(work) = errand {
            let is_doubtful = self.commissions[work.tag.0].is_journalled;
            self.tally.note_if(is_doubtful, "retry of a submission that had taken effect");
        }
    }

    pub fn acknowledged(&mut self, tag: Tag, job: u64) {
        let home = self.commissions[tag.0].work.home;
        let is_taken = self.acknowledged_jobs(home).any(|(_, other)| other == job);
        self.require(!is_taken, Promise::NothingAcknowledgedIsLost, || {
            format!("{home:?} has acknowledged two submissions as job {job}")
        });
        self.commissions[tag.0].acknowledged = Some((job, self.now));
        self.tally.note("job acknowledged");
    }

    pub fn controlled(&mut self, user: &str, verb: Verb, tag: Tag, verdicts: &[Verdict]) {
        let is_known = !verdicts.contains(&Verdict::NoSuchJob);
        self.require(is_known, Promise::NothingAcknowledgedIsLost, || {
            format!("{verb:?} has not found {tag:?}")
        });
        let is_accepted = verdicts.contains(&Verdict::Accepted);
        let commission = &mut self.commissions[tag.0];
        commission.is_kill_acknowledged |= is_accepted && verb == Verb::Kill;
        if commission.work.user != user {
            self.tally.note("kill of another's job");
            self.require(!is_accepted, Promise::JobsRunAsTheirSubmitters, || {
                format!("{user} was allowed to kill {tag:?}")
            });
        }
    }

    /// A listing of `job`, or of all, that `began` then.
    pub fn listed(
        &mut self,
        cluster: Cluster,
        job: Option<u64>,
        began: Moment,
        replies: &[reply::Body],
    ) {
        let pages = replies.iter().filter_map(|reply| match reply {
            reply::Body::Jobs(page) => Some(&page.jobs),
            _ => None,
        });
        let views: Vec<_> = pages.flatten().collect();
        views.iter().for_each(|view| self.check_reasons(view));
        let is_missing = |commission: &&Commission| {
            let Some((id, since)) = commission.acknowledged else { return false };
            let is_due = commission.work.home == cluster && since <= began;
            let shows =
                |view: &&JobView| view.job == id && Tag::of(view.name()) == commission.work.tag;
            is_due && job.is_none_or(|job| job == id) && !views.iter().any(shows)
        };
        if let Some(missing) = self.commissions.iter().find(is_missing).map(|it| it.work.tag) {
            let what = format!("a listing lacks {missing:?}, which had been acknowledged");
            self.breach(Promise::NothingAcknowledgedIsLost, what);
        }
    }

    fn check_reasons(&mut self, view: &JobView) {
        for element in &view.elements {
            if matches!(element.state(), JobState::Pend | JobState::Psusp) {
                self.tally.note("pending reason read");
                let has_reason = element.pending_reasons.iter().any(|it| !it.text.is_empty());
                self.require(has_reason, Promise::PendingJobsSayWhy, || {
                    format!("job {}[{}] waits for no reason", view.job, element.index)
                });
            }
        }
    }
}
