//! `bjobs`: lists elements a page at a time, as fast as the caller takes them.

use muster_messages::{ElementView, JobPage, JobQuery, JobState, Message, Reply, reply};
use muster_model::{ArrayIndex, Element, Job, JobId, Status};
use muster_scheduler::{Obstacle, Reason};

use super::{Call, Leading};
use crate::filter::Filter;
use crate::rights::Caller;
use crate::walk::{self, SLICE_STEPS, Step, Walk};
use crate::{CallId, HostProof, job_views};

/// A page ends with the element that takes it past this.
const PAGE_BYTES: usize = 64 << 10;

pub(super) struct Listing {
    host: HostProof,
    walk: Walk,
    /// Empty for all.
    states: Vec<JobState>,
}

impl Leading<'_> {
    pub(super) fn begin_listing(
        &mut self,
        call: CallId,
        caller: &Caller,
        query: JobQuery,
    ) -> Result<(), String> {
        let mut states: Vec<_> = query.states().collect();
        states.sort();
        states.dedup();
        let walk = if query.jobs.is_empty() {
            let asked = query.filter.unwrap_or_default();
            let filter = Filter::new(asked, &caller.user, self.state)?;
            Walk::matching(filter, JobId(0), walk::newest(self.state.jobs()))
        } else {
            Walk::named(query.jobs)?
        };
        self.list(call, Listing { host: caller.host.clone(), walk, states }.into());
        Ok(())
    }

    pub(super) fn list(&mut self, call: CallId, mut listing: Box<Listing>) {
        if let Err(revoked) = listing.host.check(self.state) {
            return self.close(call, revoked);
        }
        let (page, more) = self.page(&mut listing);
        self.keep(call, Call::Listing(listing));
        self.reply(call, Reply { more, body: Some(reply::Body::Jobs(page)) });
    }

    /// The next page, and whether others follow.
    fn page(&mut self, Listing { walk, states, .. }: &mut Listing) -> (JobPage, bool) {
        let shows = |state| states.is_empty() || states.contains(&state);
        let shows_finished = shows(JobState::Done) || shows(JobState::Exit);
        let (mut page, mut bytes) = (JobPage::default(), 0);
        for _ in 0..SLICE_STEPS {
            match walk.step(self.state.jobs(), |job| shows_finished || !job.is_finished()) {
                None => return (page, false),
                Some(Step::Element { job, index, .. }) if shows(self.job_state(job, index)) => {
                    bytes += self.add_element(&mut page, job, index);
                }
                Some(Step::NotFound(reference)) => {
                    bytes += reference.encoded_len();
                    page.not_found.push(reference);
                }
                Some(_) => {}
            }
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        (page, true)
    }

    /// Returns how many bytes it added.
    fn add_element(&mut self, page: &mut JobPage, job: &Job, index: ArrayIndex) -> usize {
        let element = self.element_view(job, index);
        let mut bytes = element.encoded_len();
        match page.jobs.last_mut().filter(|view| view.job == job.id.0) {
            Some(view) => view.elements.push(element),
            None => {
                let mut view = job_views::job(job, self.config());
                bytes += view.encoded_len();
                view.elements.push(element);
                page.jobs.push(view);
            }
        }
        bytes
    }

    pub(super) fn element_view(&mut self, job: &Job, index: ArrayIndex) -> ElementView {
        let state = self.job_state(job, index);
        let reasons = match state {
            JobState::Pend => {
                let loads = self.leader.sessions.loads();
                self.leader.scheduler.survey(self.state, loads, self.now).explain(job)
            }
            JobState::Psusp => vec![Reason { obstacle: Obstacle::Held, hosts: 0 }],
            _ => Vec::new(),
        };
        let pending_reasons = reasons.into_iter().map(job_views::pending_reason).collect();
        ElementView { pending_reasons, ..job_views::element(job, index, state, self.now.elapsed) }
    }

    fn job_state(&self, job: &Job, index: ArrayIndex) -> JobState {
        let is_silent = || {
            let host = job.element(index).and_then(Element::attempt).map(|it| it.first_host());
            host.is_some_and(|host| self.leader.sessions.is_silent(host, self.now.elapsed))
        };
        match job.status(index) {
            Some(Status::Pending) => JobState::Pend,
            Some(Status::Held) => JobState::Psusp,
            Some(Status::Running) if is_silent() => JobState::Unkwn,
            Some(Status::Running) => JobState::Run,
            Some(Status::Done) => JobState::Done,
            Some(Status::Exited) => JobState::Exit,
            None => JobState::Unspecified,
        }
    }
}
