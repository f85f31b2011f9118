//! Turns a submission into a job's spec, or refuses it in LSF's words.

mod demand;
mod limits;
mod program;

use muster_messages::Submission;
use muster_model::dependency::Dependency;
use muster_model::{
    Application, ApplicationName, ClusterConfig, Demand, GroupName, JobName, JobNameError, JobSpec,
    Limits, ProjectName, QueueConfig, ReservationUse, ServiceClassName, Timestamp,
};
use muster_state::{Blob, RequestKey, State, Submit};

use self::demand::Wish;
use crate::conditions;
use crate::names::{Names, distinct};
use crate::reservations;
use crate::rights::Caller;

/// The most jobs that a master holds, finished ones included. An array counts as one.
const MOST_JOBS: usize = 10_000_000;

/// One submission, and all that it is judged by.
pub(crate) struct Admission<'a> {
    pub(crate) state: &'a State,
    pub(crate) config: &'a ClusterConfig,
    pub(crate) now: Timestamp,
    pub(crate) caller: &'a Caller,
    pub(crate) submission: &'a Submission,
}

/// What a job is in a queue that accepts it.
struct Accepted<'a> {
    queue: &'a QueueConfig,
    demand: Demand,
    limits: Limits,
}

impl<'a> Admission<'a> {
    /// The entry that adds the job.
    pub(crate) fn admit(&self, request: RequestKey) -> Result<Submit, String> {
        let spec = self.spec()?;
        let contents = [&self.submission.script, &self.submission.environment];
        let blobs = spec.blobs().into_iter().zip(contents);
        let missing = blobs.filter(|(id, _)| !self.state.jobs().has_blob(*id));
        Ok(Submit {
            request,
            config: self.state.config_version(),
            blobs: missing.map(|(id, bytes)| Blob { id, bytes: bytes.clone().into() }).collect(),
            spec: spec.into(),
            hold: self.submission.hold,
        })
    }

    fn spec(&self) -> Result<JobSpec, String> {
        if self.caller.is_root() && !self.config.parameters.allow_root {
            return Err("Root job submission is disabled".into());
        }
        if self.state.jobs().count() >= MOST_JOBS {
            return Err(format!("The cluster holds its limit of {MOST_JOBS} jobs"));
        }
        let (group, (application, profile)) = (self.group()?, self.application()?.unzip());
        let Accepted { queue, demand, limits } =
            self.queue(group.as_ref(), &self.wish(profile)?)?;
        let (name, array) = self.name()?.map(|it| (it.name, it.array)).unzip();
        let spec = JobSpec {
            user: self.caller.user.clone(),
            from_host: self.caller.host.name.clone(),
            queue: queue.name.clone(),
            project: self.project()?,
            group,
            application: application.cloned(),
            service_class: None,
            reservation: self.reservation()?,
            priority: self.priority()?,
            name,
            array: array.flatten(),
            demand,
            limits,
            dependency: self.dependency()?,
            program: program::read(self.submission)?,
        };
        Ok(JobSpec { service_class: self.service_class(&spec)?, ..spec })
    }

    fn names(&self) -> Names<'a> {
        Names { config: self.config, hosts: self.state.hosts() }
    }

    /// The first queue that accepts the job, or else the objection of the first.
    fn queue(&self, group: Option<&GroupName>, wish: &Wish) -> Result<Accepted<'a>, String> {
        let named = &self.submission.queues;
        let defaults = self.config.parameters.default_queues.iter().filter(|_| named.is_empty());
        let names = named.iter().map(String::as_str).chain(defaults.map(|name| name.as_str()));
        let queues: Vec<_> =
            distinct(names).map(|name| self.names().queue(name)).collect::<Result<_, _>>()?;
        let mut verdicts = queues.into_iter().map(|queue| {
            self.check_access(queue, group)?;
            let limits = self.limits(queue, wish.application)?;
            Ok(Accepted { queue, demand: self.demand(queue, wish)?, limits })
        });
        let first = verdicts.next().ok_or("The cluster has no default queue")?;
        first.or_else(|objection| verdicts.find_map(Result::<_, String>::ok).ok_or(objection))
    }

    fn check_access(&self, queue: &QueueConfig, group: Option<&GroupName>) -> Result<(), String> {
        let (config, user) = (self.config, &self.caller.user);
        let shares = config.fairshare(&queue.name).map(|(_, fairshare)| &fairshare.shares);
        let objection = if self.state.administration().switches(&queue.name).closed.is_some() {
            "Queue has been closed"
        } else if !config.lists_user(&queue.users, user) && !self.caller.administers(config) {
            "User cannot use the queue"
        } else if shares.is_some_and(|shares| shares.path(user, group, &config.users).is_none()) {
            "User cannot use the queue: its FAIRSHARE gives the user no share"
        } else if queue.interactive == Some(true) {
            "Queue only accepts interactive jobs"
        } else if self.submission.exclusive && !queue.allows_exclusive {
            "Queue does not accept EXCLUSIVE jobs"
        } else {
            return Ok(());
        };
        Err(objection.into())
    }

    fn group(&self) -> Result<Option<GroupName>, String> {
        let Some(name) = &self.submission.group else { return Ok(None) };
        match self.config.users.groups.get_key_value(name.as_str()) {
            None => Err(format!("{name}: Bad user group name")),
            Some((group, _)) if self.config.users.is_member(&self.caller.user, group) => {
                Ok(Some(group.clone()))
            }
            Some(_) => Err(format!("{name}: User is not a member of the group")),
        }
    }

    fn application(&self) -> Result<Option<(&'a ApplicationName, &'a Application)>, String> {
        let default = self.config.parameters.default_application.as_ref().map(|it| it.as_str());
        let find = |name: &str| {
            let found = self.config.applications.get_key_value(name);
            found.ok_or_else(|| format!("{name}: Application profile does not exist"))
        };
        self.submission.application.as_deref().or(default).map(find).transpose()
    }

    fn service_class(&self, spec: &JobSpec) -> Result<Option<ServiceClassName>, String> {
        let mut classes = self.config.service_classes.iter();
        let Some(name) = &self.submission.service_class else {
            let attaching = classes.find(|it| it.attaches && it.admits(spec, self.config));
            return Ok(attaching.map(|class| class.name.clone()));
        };
        match classes.find(|class| class.name.as_str() == name) {
            None => Err("Service class does not exist".into()),
            Some(class) if class.admits(spec, self.config) => Ok(Some(class.name.clone())),
            Some(_) => Err(format!("{name}: The service class's ACCESS_CONTROL excludes the job")),
        }
    }

    fn reservation(&self) -> Result<Option<ReservationUse>, String> {
        let Some(name) = &self.submission.reservation else { return Ok(None) };
        let found = reservations::find(self.state, name, self.now)?;
        let users = found.users.as_ref();
        if !users.is_some_and(|users| self.config.lists_user(users, &self.caller.user)) {
            return Err(format!("{name}: User cannot use the reservation"));
        }
        Ok(Some(ReservationUse { name: found.name.clone(), is_open: found.is_open }))
    }

    fn priority(&self) -> Result<u32, String> {
        match (self.submission.priority, self.config.parameters.max_user_priority) {
            (None, highest) => Ok(highest.unwrap_or(0) / 2),
            (Some(asked), Some(highest)) if (1..=highest).contains(&asked) => Ok(asked),
            (Some(_), Some(highest)) => Err(format!("Bad user priority: it is 1 to {highest}")),
            (Some(_), None) => Err("Bad user priority: MAX_USER_PRIORITY is not set".into()),
        }
    }

    fn name(&self) -> Result<Option<JobName>, String> {
        let Some(text) = &self.submission.name else { return Ok(None) };
        let name = JobName::parse(text).map_err(|error| error.to_string())?;
        let last = name.array.as_ref().and_then(|array| array.indices.last());
        if last.is_some_and(|last| last.0 > self.config.parameters.max_array_index) {
            return Err(JobNameError::TooLarge.to_string());
        }
        Ok(Some(name))
    }

    fn project(&self) -> Result<ProjectName, String> {
        match &self.submission.project {
            Some(project) => project.parse().or(Err("Bad project name".into())),
            None => Ok(self.config.parameters.default_project.clone()),
        }
    }

    fn dependency(&self) -> Result<Option<Dependency>, String> {
        let Some(text) = &self.submission.dependency else { return Ok(None) };
        let condition = conditions::parse(text, &self.caller.user, self.state.jobs(), self.config)?;
        Ok(Some(Dependency { text: text.clone(), condition }))
    }
}
