//! What this cluster bills of an element: the attempts that ran on its own hosts.

use muster_messages::job_event::Kind;
use muster_messages::{ElementView, JobEvent};
use muster_model::{Job, Termination};

/// One that went on to another cluster is billed as it stood when its last attempt here ended.
/// `None` if it is all another's to bill.
pub(super) fn billed(job: &Job, mut view: ElementView) -> Option<ElementView> {
    view.events.retain(|event| ended(event).is_none_or(|it| it.handoff.is_none()));
    let last =
        view.events.iter().rposition(|it| ended(it).is_some_and(|it| it.start_time.is_some()));
    if view.handoff.is_none() && view.exit_reason != Termination::Recalled.text() {
        return (last.is_some() || job.spec.extras().home.is_none()).then_some(view);
    }
    view.events.truncate(last? + 1);
    let attempt = ended(view.events.last()?)?.clone();
    Some(ElementView { events: view.events, times: view.times, ..attempt })
}

fn ended(event: &JobEvent) -> Option<&ElementView> {
    if let Some(Kind::Ended(view)) = &event.kind { Some(view) } else { None }
}
