//! Reads what a peer says of a hand-off.

use std::time::Duration;

use muster_messages::{ElementView, JobState};
use muster_model::{
    Attempt, AttemptNumber, Elapsed, Ending, Handoff, HostName, JobId, Outcome, Progress, Share,
    Slots, Stamp, StartNumber, Stop, Suspension, SuspensionCause, Termination, Tiding, Timestamp,
    bounds,
};

use crate::reports;

/// The most hosts of one attempt that are kept.
const MOST_HOSTS: usize = 10_000;

pub(crate) fn read(tiding: muster_messages::Tiding, handoff: &Handoff, now: Stamp) -> Tiding {
    let progress = match tiding.element {
        None => Progress::Returned { reason: bounded(tiding.reason) },
        Some(view) => {
            let number = AttemptNumber(handoff.earlier_attempts.0.saturating_add(tiding.attempt));
            match (view.state(), attempt(&view, number, handoff, now)) {
                (JobState::Done | JobState::Exit, attempt) => {
                    Progress::Ended { attempt, outcome: outcome(view) }
                }
                (_, Some(attempt)) => Progress::Running(attempt),
                (state, None) => Progress::Waiting { is_held: state == JobState::Psusp },
            }
        }
    };
    let guest = (tiding.job > 0).then_some(JobId(tiding.job));
    Tiding { number: handoff.number, guest, obeyed: tiding.obeyed, progress }
}

pub(crate) fn bounded(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(bounds::TEXT_BYTES));
    text
}

fn attempt(
    view: &ElementView,
    number: AttemptNumber,
    handoff: &Handoff,
    now: Stamp,
) -> Option<Attempt> {
    let shares = view.hosts.iter().take(MOST_HOSTS).filter_map(|share| {
        let host = share.host.parse::<HostName>().ok()?.at(&handoff.destination.cluster);
        Some(Share::new(host, Slots(share.slots)))
    });
    let shares = Some(shares.collect::<Vec<_>>()).filter(|shares| !shares.is_empty())?;
    let run = view.usage.map_or(0, |usage| usage.run_milliseconds);
    // This cluster's clock may be younger than the attempt.
    let paused = view.paused_milliseconds.min(now.elapsed.0.saturating_sub(run));
    let elapsed = Elapsed(now.elapsed.0.saturating_sub(run).saturating_sub(paused));
    let started = Stamp { wall: Timestamp(view.start_time?.clamp(0, now.wall.0)), elapsed };
    let since = now.elapsed;
    let stop = [true, false].map(|is_by_owner| Stop { is_by_owner, since });
    Some(Attempt {
        number,
        paused: Duration::from_millis(paused),
        stop: stop.into_iter().find(|stop| stop.text() == view.suspending_reason),
        suspension: SuspensionCause::of_text(&view.suspending_reason)
            .map(|cause| Suspension { cause, since }),
        ..Attempt::after(&handoff.past, shares, StartNumber::default(), started)
    })
}

fn outcome(view: ElementView) -> Outcome {
    let (termination, is_done) =
        (Termination::of_text(&view.exit_reason), view.state() == JobState::Done);
    let ending = match (view.exit_code, termination) {
        (Some(code), _) => Ending::Exited(code),
        (None, None) => Ending::LaunchFailed(bounded(view.exit_reason)),
        (None, Some(_)) if view.start_time.is_some() => Ending::Lost,
        (None, Some(_)) => Ending::Cancelled,
    };
    Outcome {
        ending,
        termination,
        usage: reports::usage(view.usage.unwrap_or_default()),
        counts_as_done: is_done,
        has_post_exec_failed: view.has_post_exec_failed,
        launch: view.launch.map(|launch| reports::launch(launch).into()),
    }
}
