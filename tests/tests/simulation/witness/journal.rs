//! Reads each new record of a cluster's journal.

use muster_model::{ElementId, JobId, JobSpec};
use muster_state::journal::{Event, JournalRecord};

use super::{Promise, Witness};
use crate::site::Cluster;
use crate::users::Tag;

impl Witness {
    pub(super) fn journalled(&mut self, cluster: Cluster, record: JournalRecord) {
        if self.is_verbose {
            println!("{:>7} journal of {cluster:?}: {:?}", self.now, record.event);
        }
        match record.event {
            Event::Submitted { job, spec, .. } => self.admitted(cluster, job, &spec),
            Event::Started { element, attempt, .. } => self.started(cluster, element, &attempt),
            Event::Evicted { element, cause, eviction } => {
                self.evicted(cluster, element, cause, eviction);
            }
            Event::Resumed { element } => self.resumed(cluster, element),
            Event::Ended { element, user, attempt: Some(attempt), outcome, .. } => {
                self.accounted(cluster, element, user.as_str(), &attempt, &outcome);
            }
            Event::Configured { version, by } => {
                let chronicle = &mut self.chronicles[cluster as usize];
                chronicle.edition = chronicle.proposed_editions.get(&(version.0 - 1)).copied();
                self.tally.note_if(by.is_some(), "new configuration");
            }
            Event::Returned { .. } => self.tally.note("job returned by the peer"),
            _ => {}
        }
    }

    /// The work that `element` is of, and its index in that.
    pub(super) fn identify(&self, cluster: Cluster, element: ElementId) -> (Tag, u32) {
        let (tag, index) = self.chronicles[cluster as usize].jobs[&element.job];
        (tag, index.unwrap_or(element.index.0))
    }

    fn admitted(&mut self, cluster: Cluster, job: JobId, spec: &JobSpec) {
        let tag = Tag::of(spec.shown_name());
        let index = spec.extras().home.as_ref().map(|home| home.element.index.0);
        self.commissions[tag.0].is_journalled = true;
        let earlier = self.chronicles[cluster as usize].jobs.insert(job, (tag, index));
        self.require(earlier.is_none(), Promise::NothingAcknowledgedIsLost, || {
            format!("{cluster:?} has issued the ID {job} twice")
        });
    }
}
