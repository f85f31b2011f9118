//! `bjobs`: lists elements a page at a time, as fast as the caller takes them.

use muster_messages::{ElementView, JobPage, JobQuery, JobState, JobView, Message, Reply, reply};
use muster_model::{ArrayIndex, Element, Job, JobId, Status};

use super::{Call, Leading, PAGE_BYTES};
use crate::filter::Filter;
use crate::rights::Caller;
use crate::walk::{self, SLICE_STEPS, Step, Walk};
use crate::{CallId, HostProof, job_views};

/// About what the reasons of a pending element will add to its page.
const REASON_BYTES: usize = 64;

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
        let (mut page, more) = self.page(&mut listing);
        self.explain(&mut page);
        self.keep(call, Call::Listing(listing));
        self.reply(call, Reply { more, body: Some(reply::Body::Jobs(page)) });
    }

    /// The next page, and whether others follow.
    fn page(&self, Listing { walk, states, .. }: &mut Listing) -> (JobPage, bool) {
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
    fn add_element(&self, page: &mut JobPage, job: &Job, index: ArrayIndex) -> usize {
        let element = self.element_view(job, index);
        let reasons = if is_pending(&element) { REASON_BYTES } else { 0 };
        let mut bytes = element.encoded_len() + reasons;
        match page.jobs.last_mut().filter(|view| view.job == job.id.0) {
            Some(view) => view.elements.push(element),
            None => {
                let mut view = job_views::job(job, self.config(), self.now.wall);
                bytes += view.encoded_len();
                view.elements.push(element);
                page.jobs.push(view);
            }
        }
        bytes
    }

    /// One survey serves the whole page, and one explanation all the elements of a job.
    fn explain(&mut self, page: &mut JobPage) {
        let has_pending = |view: &&mut JobView| view.elements.iter().any(is_pending);
        let mut views = page.jobs.iter_mut().filter(has_pending).peekable();
        if views.peek().is_none() {
            return;
        }
        let jobs = self.state.jobs();
        let mut survey = self.survey();
        for view in views {
            let job = jobs.get(JobId(view.job)).expect("the page was made of this state");
            let reasons = job_views::pending_reasons(survey.explain(job));
            let pending = view.elements.iter_mut().filter(|element| is_pending(element));
            pending.for_each(|element| element.pending_reasons.clone_from(&reasons));
        }
    }

    pub(super) fn element_view(&self, job: &Job, index: ArrayIndex) -> ElementView {
        job_views::element(job, index, self.job_state(job, index), self.now.elapsed)
    }

    fn job_state(&self, job: &Job, index: ArrayIndex) -> JobState {
        let (attempt, sessions) =
            (job.element(index).and_then(Element::attempt), &self.leader.sessions);
        let is_silent =
            || attempt.is_some_and(|it| sessions.is_silent(it.first_host(), self.now.elapsed));
        let is_suspended = || attempt.is_some_and(|attempt| attempt.suspension.is_some());
        match job.status(index) {
            Some(Status::Pending) => JobState::Pend,
            Some(Status::Held) => JobState::Psusp,
            Some(Status::Running) if is_silent() => JobState::Unkwn,
            Some(Status::Running) if is_suspended() => JobState::Ssusp,
            Some(Status::Running) => JobState::Run,
            Some(Status::Done) => JobState::Done,
            Some(Status::Exited) => JobState::Exit,
            None => JobState::Unspecified,
        }
    }
}

fn is_pending(element: &ElementView) -> bool {
    element.state() == JobState::Pend
}
