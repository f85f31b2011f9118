//! One page of a listing of jobs.

use muster_messages::{ElementView, JobPage, JobReference, JobState, Message};
use muster_model::{ClusterConfig, Job, JobId, Timestamp};

use crate::{element_views, job_views};

/// A page ends with the item that takes it past this.
pub(crate) const PAGE_BYTES: usize = 64 << 10;

/// About what the reasons of a pending element will add to its page.
const REASON_BYTES: usize = 64;

pub(crate) struct Page<'a> {
    pub(crate) jobs: JobPage,
    bytes: usize,
    config: &'a ClusterConfig,
    now: Timestamp,
    wants_details: bool,
}

impl<'a> Page<'a> {
    pub(crate) fn new(config: &'a ClusterConfig, now: Timestamp, wants_details: bool) -> Self {
        Self { jobs: JobPage::default(), bytes: 0, config, now, wants_details }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes >= PAGE_BYTES
    }

    pub(crate) fn ends_with(&self, job: JobId) -> bool {
        self.jobs.jobs.last().is_some_and(|view| view.job == job.0)
    }

    pub(crate) fn add(&mut self, job: &Job, mut element: ElementView) {
        if !self.ends_with(job.id) {
            let mut view = job_views::job(job, self.config, self.now);
            if self.wants_details {
                job_views::add_details(&mut view, &job.spec, self.config);
            }
            self.bytes += view.encoded_len();
            self.jobs.jobs.push(view);
        }
        if self.wants_details {
            element_views::add_details(&mut element, job, self.config);
        }
        self.bytes += element.encoded_len();
        self.bytes += if element.state() == JobState::Pend { REASON_BYTES } else { 0 };
        self.jobs.jobs.last_mut().expect("it has just been added").elements.push(element);
    }

    pub(crate) fn add_not_found(&mut self, reference: JobReference) {
        self.bytes += reference.encoded_len();
        self.jobs.not_found.push(reference);
    }
}
