//! Judges what is asked of job groups.

use muster_messages::JobGroupView;
use muster_messages::job_group_request::Action;
use muster_model::{ClusterConfig, JobGroupName};
use muster_state::{GroupAct, Headcount, State};

use crate::rights::{Caller, PERMISSION_DENIED};

const MOST_GROUPS: usize = 1_000_000;

/// Each level costs every change of a job's state a lookup.
const DEEPEST: usize = 32;

const UNKNOWN: &str = "Job group does not exist";

pub(crate) fn name(text: &str) -> Result<JobGroupName, String> {
    let name = text.parse().ok().filter(|it: &JobGroupName| it.lineage().count() <= DEEPEST);
    name.ok_or_else(|| {
        format!("Bad job group name: it is /a/b, with at most {DEEPEST} levels and 512 characters")
    })
}

/// A group's name with no slash at its end, or nothing for `/`.
pub(crate) fn path(text: &str) -> Result<String, String> {
    if text == "/" { Ok(String::new()) } else { name(text).map(|name| name.to_string()) }
}

pub(crate) fn check_room(state: &State, name: &JobGroupName) -> Result<(), String> {
    let groups = state.job_groups();
    let has_room = groups.iter().len() < MOST_GROUPS || groups.get(name).is_some();
    has_room
        .then_some(())
        .ok_or_else(|| format!("The cluster holds its limit of {MOST_GROUPS} job groups"))
}

pub(crate) fn judge(
    state: &State,
    config: &ClusterConfig,
    caller: &Caller,
    name: &JobGroupName,
    action: Action,
) -> Result<GroupAct, String> {
    let groups = state.job_groups();
    let objection = match (action, groups.get(name)) {
        (Action::Add(terms), None) => {
            return check_room(state, name).and(Ok(GroupAct::Add(terms.limit)));
        }
        (Action::Add(_), Some(_)) => "Job group exists",
        (_, None) => UNKNOWN,
        (_, Some(group)) if group.owner != caller.user && !caller.administers(config) => {
            PERMISSION_DENIED
        }
        (Action::Change(terms), _) => return Ok(GroupAct::Limit(terms.limit)),
        _ if state.jobs().headcount(name).unfinished() > 0 => "Job group has unfinished jobs",
        _ if groups.has_children(name) => "Job group has groups below it",
        _ => return Ok(GroupAct::Delete),
    };
    Err(format!("{name}: {objection}"))
}

pub(crate) fn views(state: &State, asked: Option<&str>) -> Result<Vec<JobGroupView>, String> {
    let path = asked.map(path).transpose()?.unwrap_or_default();
    let within = state.job_groups().iter().filter(|(name, _)| name.is_within(&path));
    let views = within.map(|(name, group)| {
        let Headcount { waiting, running, suspended, stopped, finished } =
            state.jobs().headcount(name);
        let (name, owner, limit) = (name.to_string(), group.owner.to_string(), group.limit);
        JobGroupView { name, owner, limit, waiting, running, suspended, stopped, finished }
    });
    let views: Vec<_> = views.collect();
    if views.is_empty() && !path.is_empty() { Err(format!("{path}: {UNKNOWN}")) } else { Ok(views) }
}
