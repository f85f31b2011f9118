//! Where a job stands among others, and which others one refusal answers for.

use std::cmp::Reverse;
use std::time::Duration;

use muster_model::requirement::{Reading, Values, Variable};
use muster_model::{
    ApplicationName, Attribute, ClusterChoice, ClusterConfig, Demand, GroupName, Job, JobGroupName,
    JobId, Limits, Number, Place, ProjectName, QueueConfig, QueueName, ReservationUse, Resource,
    ServiceClassName, Shared, Timestamp, UserName,
};

/// A job's score is worked out afresh this often, since it may go by `wait`.
const SCORE_INTERVAL: Duration = Duration::from_mins(1);

/// The lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    is_lifted: Reverse<bool>,
    score: Reverse<Number>,
    priority: Reverse<u32>,
    is_requeued: Reverse<bool>,
    place: Place,
    pub(crate) job: JobId,
}

/// All that the later stages read of a job. The jobs of a bucket have it in common.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shape {
    pub(crate) queue: QueueName,
    pub(crate) user: UserName,
    pub(crate) group: Option<GroupName>,
    pub(crate) service_class: Option<ServiceClassName>,
    pub(crate) is_lifted: bool,
    /// The longest delay of its alternatives and of its queue's preemption that it has sat out.
    pub(crate) waited: Duration,
    run_limit: Option<Duration>,
    estimate: Option<Duration>,
    project: ProjectName,
    application: Option<ApplicationName>,
    reservation: Option<ReservationUse>,
    pub(crate) job_group: Option<JobGroupName>,
    pub(crate) licence_project: Option<ProjectName>,
    pub(crate) demand: Shared<Demand>,
    clusters: Option<ClusterChoice>,
    /// Set if it may be forwarded, to what a peer's queue would judge besides.
    pub(crate) for_peers: Option<(Shared<Limits>, Vec<String>)>,
}

/// A pending job at one moment.
pub(crate) struct Waiter<'a> {
    job: &'a Job,
    queue: &'a QueueConfig,
    config: &'a ClusterConfig,
    wait: Duration,
}

impl<'a> Waiter<'a> {
    /// `None` if its queue is gone.
    pub(crate) fn new(job: &'a Job, config: &'a ClusterConfig, now: Timestamp) -> Option<Self> {
        Some(Self {
            job,
            queue: config.queue(&job.spec.queue)?,
            config,
            wait: now.since(job.submitted),
        })
    }

    pub(crate) fn ticket(&self) -> Ticket {
        let standing = self.job.standing();
        let formula = self.queue.job_order.as_ref();
        let score = formula.and_then(|it| it.meaning.value(self)).filter(|it| !it.is_nan());
        Ticket {
            is_lifted: Reverse(standing.is_lifted),
            // Adding 0 makes -0 the same as 0.
            score: Reverse(Number(score.unwrap_or(f64::NEG_INFINITY) + 0.0)),
            priority: Reverse(self.priority()),
            is_requeued: Reverse(self.job.goes_first()),
            place: standing.place,
            job: self.job.id,
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        let spec = &self.job.spec;
        Shape {
            queue: spec.queue.clone(),
            user: spec.user.clone(),
            group: spec.group.clone(),
            service_class: spec.service_class.clone(),
            is_lifted: self.job.standing().is_lifted,
            waited: self.delays().filter(|delay| *delay <= self.wait).max().unwrap_or_default(),
            run_limit: spec.limits.run,
            estimate: spec.limits.estimate,
            project: spec.project.clone(),
            application: spec.application.clone(),
            reservation: spec.reservation.clone(),
            job_group: spec.extras().job_group.clone(),
            licence_project: spec.extras().licence_project.clone(),
            demand: spec.demand.clone(),
            clusters: spec.extras().clusters.clone(),
            for_peers: self
                .config
                .may_forward(spec, self.queue)
                .then(|| (spec.limits.clone(), spec.asked.requirements.clone())),
        }
    }

    /// When its ticket or shape may next change by itself.
    pub(crate) fn next_change(&self) -> Option<Timestamp> {
        let aging = self.config.parameters.priority_over_time.map(|(_, interval)| interval);
        let intervals =
            aging.into_iter().chain(self.queue.job_order.as_ref().map(|_| SCORE_INTERVAL));
        let steps = intervals
            .map(|interval| interval.saturating_mul(self.whole(interval).saturating_add(1)));
        let wait = self.delays().chain(steps).filter(|later| *later > self.wait).min()?;
        Some(self.job.submitted + wait)
    }

    fn delays(&self) -> impl Iterator<Item = Duration> {
        let alternatives = self.job.spec.demand.requirement.alternatives.iter();
        alternatives.map(|alternative| alternative.delay).chain([self.queue.preemption.delay])
    }

    fn priority(&self) -> u32 {
        let priority = self.config.parameters.priority_after(self.job.spec.priority, self.wait);
        priority.try_into().unwrap_or(u32::MAX)
    }

    /// How many times it has waited for `interval`.
    fn whole(&self, interval: Duration) -> u32 {
        self.wait
            .as_millis()
            .checked_div(interval.as_millis())
            .unwrap_or(0)
            .try_into()
            .unwrap_or(u32::MAX)
    }
}

impl Values for Waiter<'_> {
    fn number(&self, resource: &Resource) -> Reading<f64> {
        let first = &self.job.spec.demand.requirement.alternatives[0];
        let allotments = first.parts.iter().flat_map(|part| &part.allotments);
        let asked = allotments.filter(|it| it.resource == *resource).map(|it| it.peak()).max();
        Reading::Is(resource.value(asked.unwrap_or_default()))
    }

    fn text(&self, attribute: &Attribute) -> Reading<&str> {
        let spec = &self.job.spec;
        match (attribute, &spec.application) {
            (Attribute::User, _) => Reading::Is(spec.user.as_str()),
            (Attribute::Queue, _) => Reading::Is(spec.queue.as_str()),
            (Attribute::Project, _) => Reading::Is(spec.project.as_str()),
            (Attribute::Application, Some(application)) => Reading::Is(application.as_str()),
            _ => Reading::Absent,
        }
    }

    fn variable(&self, variable: Variable) -> f64 {
        let spec = &self.job.spec;
        match variable {
            Variable::Priority => self.priority().into(),
            Variable::QueuePriority => self.queue.priority.into(),
            Variable::Slots => spec.demand.min_slots.0.into(),
            Variable::RunLimit => spec.limits.length().unwrap_or_default().as_secs_f64() / 60.0,
            Variable::Wait => self.whole(SCORE_INTERVAL).into(),
        }
    }
}
