//! What has happened to an element, as sentences.

use bstr::ByteSlice;
use muster_messages::job_event::{Dispatched, Kind};
use muster_messages::{ElementView, JobEvent, JobState};

use crate::commands::listing::long::phrases::{self, Clauses};
use crate::commands::listing::{Row, ended};

/// Each with its time, oldest first. The submission is not among them.
pub fn sentences(row: &Row) -> Vec<(i64, String)> {
    let events = &row.element.events;
    let mut sentences = Vec::new();
    for (position, event) in events.iter().enumerate() {
        // The exit code that led to a requeue stands after the semicolon.
        let cause = match (&event.kind, events[..position].last().and_then(ended)) {
            (Some(Kind::Requeued(_)), Some(attempt)) => attempt.exit_code,
            _ => None,
        };
        let cause = cause.map(|code| format!("(exit code {code})")).unwrap_or_default();
        let told = tell(row, event, &events[position + 1..]);
        sentences.extend(told.iter().map(|text| (event.time, format!("{text};{cause}"))));
    }
    sentences
}

fn tell(row: &Row, event: &JobEvent, later: &[JobEvent]) -> Vec<String> {
    let by = match event.user.as_str() {
        "" => String::new(),
        user => format!(" by user or administrator <{user}>"),
    };
    let Some(kind) = &event.kind else { return Vec::new() };
    let sentence = match kind {
        Kind::Dispatched(dispatched) => {
            return start(row, dispatched, attempt(row, later));
        }
        Kind::Ended(attempt) => return end(&Row { element: attempt, ..*row }),
        Kind::Signalled(signal) => format!("Signal <{signal}> requested{by}"),
        Kind::Suspended(reason) => format!("Suspended: {reason}"),
        &Kind::Resumed(state) if state == i32::from(JobState::Pend) => {
            "Pending: Waiting for scheduling after resumed".into()
        }
        Kind::Resumed(_) => "Running".into(),
        Kind::Requeued(reason) => format!("Pending: {reason}"),
        Kind::Modified(_) => format!("Parameters of Job are changed{by}"),
        Kind::Switched(queue) => format!("Switched to Queue <{queue}>{by}"),
        Kind::Moved(position) => format!("Job moved to position {position}{by}"),
        Kind::Forwarded(to) => {
            format!("Job <{}> forwarded to cluster <{}>", row.job.job, to.cluster)
        }
        Kind::Returned(from) => format!("Pending: Returned by {from}"),
        Kind::Posted(post) => format!(
            "External Message \"{}\" was posted from \"{}\" to message box {}",
            post.text.as_bstr(),
            post.user,
            post.number
        ),
    };
    vec![sentence]
}

/// How the attempt that began before `later` ended, or how it stands now. `None` if it gave way to
/// another at a peer, which alone has its end.
fn attempt<'a>(row: &Row<'a>, later: &'a [JobEvent]) -> Option<&'a ElementView> {
    let ends_it = |event: &&JobEvent| {
        matches!(event.kind, Some(Kind::Ended(_) | Kind::Requeued(_) | Kind::Returned(_)))
    };
    later.iter().find(ends_it).map_or(Some(row.element), ended)
}

fn start(row: &Row, dispatched: &Dispatched, attempt: Option<&ElementView>) -> Vec<String> {
    let mut placement = phrases::placement(row, "Dispatched", &dispatched.hosts);
    placement.name("Effective RES_REQ", &dispatched.effective_requirement);
    let Some(launch) = attempt.and_then(|it| it.launch.as_ref()) else {
        return vec![placement.join()];
    };
    let mut running = Clauses::default();
    running.name("Running with execution home", &launch.home);
    running.name("Execution CWD", &launch.working_directory);
    running.name("Execution Pid", launch.pid.to_string());
    vec![placement.join(), format!("Starting (Pid {})", launch.pid), running.join()]
}

fn end(attempt: &Row) -> Vec<String> {
    let mut sentences = vec![phrases::ending(attempt)];
    sentences.extend(phrases::is_remarkable(attempt).then(|| phrases::completion(attempt)));
    if attempt.element.has_post_exec_failed {
        sentences.push("Post job process failed".into());
    } else if attempt.element.state() == JobState::Done {
        sentences.push("Post job process done successfully".into());
    }
    sentences
}
