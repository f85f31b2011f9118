//! What several views have in common.

use std::collections::BTreeMap;

use muster_messages::immunity_view::{self, stretch::Length};
use muster_messages::job_limits_view::Tasks;
use muster_messages::{
    ImmunityView, JobLimitsView, LimitAmount, NoteView, ThresholdView, WorkView,
};
use muster_model::{Immunity, JobLimits, QueueLimit, Stretch, Threshold, UsageLimit};
use muster_state::{Note, Totals, Whose};

use super::Viewer;

/// The unfinished work of queues, users and applications, with what is earmarked for it.
pub(super) struct Workload<'a> {
    totals: &'a BTreeMap<Whose, Totals>,
    earmarked: BTreeMap<Whose, u64>,
}

impl Workload<'_> {
    /// That of all of `owners` together.
    pub(super) fn of(&self, owners: impl IntoIterator<Item = Whose>) -> WorkView {
        let (mut totals, mut earmarked_slots) = (Totals::default(), 0);
        for whose in owners {
            totals += self.totals.get(&whose).copied().unwrap_or_default();
            earmarked_slots += self.earmarked.get(&whose).unwrap_or(&0);
        }
        WorkView {
            pending_slots: totals.pending_slots,
            held_slots: totals.held_slots,
            running_slots: totals.running_slots,
            suspended_slots: totals.suspended_slots,
            earmarked_slots,
            waiting_jobs: totals.waiting_elements,
            stopped_slots: totals.stopped_slots,
        }
    }
}

impl<'a> Viewer<'a> {
    pub(super) fn workload(&self) -> Workload<'a> {
        let mut earmarked = BTreeMap::new();
        for (job, earmark) in self.survey.earmarks() {
            let application = self.state.jobs().get(job).and_then(|it| it.spec.application.clone());
            let payer = earmark.payer.clone();
            let owners = [Whose::Queue(payer.queue), Whose::User(payer.user)];
            for whose in owners.into_iter().chain(application.map(Whose::Application)) {
                *earmarked.entry(whose).or_default() += u64::from(earmark.slots().0);
            }
        }
        Workload { totals: self.state.jobs().all_totals(), earmarked }
    }

    pub(super) fn job_limits(&self, limits: &JobLimits) -> JobLimitsView {
        JobLimitsView {
            default_run_seconds: limits.run.default.map(|limit| limit.as_secs()),
            max_run_seconds: limits.run.maximum.map(|limit| limit.as_secs()),
            default_memory_bytes: limits.memory.default.map(|limit| limit.0),
            max_memory_bytes: limits.memory.maximum.map(|limit| limit.0),
            tasks: limits.tasks.map(|tasks| Tasks {
                minimum: tasks.minimum.0,
                default: tasks.default.0,
                maximum: tasks.maximum.0,
            }),
            timing_host: self.leader_host.to_string(),
            default_usage: usage(limits, |limit| limit.default),
            max_usage: usage(limits, |limit| limit.maximum),
        }
    }
}

fn usage(limits: &JobLimits, pick: fn(&QueueLimit<u64>) -> Option<u64>) -> Vec<LimitAmount> {
    use muster_messages::UsageLimit as Named;
    let amount = |(kind, limit): (&UsageLimit, _)| {
        let named = match kind {
            UsageLimit::Cpu => Named::Cpu,
            UsageLimit::Swap => Named::Swap,
            UsageLimit::Data => Named::Data,
            UsageLimit::Stack => Named::Stack,
            UsageLimit::Core => Named::Core,
            UsageLimit::File => Named::File,
            UsageLimit::Processes => Named::Processes,
            UsageLimit::Threads => Named::Threads,
        };
        Some(LimitAmount { limit: named.into(), amount: pick(limit)? })
    };
    limits.usage.iter().filter_map(amount).collect()
}

pub(super) fn note(note: &Note) -> NoteView {
    let by = note.by.as_ref().map(ToString::to_string).unwrap_or_default();
    NoteView { by, time: note.at.0, comment: note.comment.clone(), lock: String::new() }
}

pub(crate) fn thresholds(thresholds: &[Threshold]) -> Vec<ThresholdView> {
    let view = |threshold: &Threshold| ThresholdView {
        resource: threshold.resource.to_string(),
        schedule: threshold.schedule.map(|level| level.0),
        stop: threshold.stop.map(|level| level.0),
    };
    thresholds.iter().map(view).collect()
}

pub(super) fn immunity(immunity: Immunity) -> ImmunityView {
    let stretch = |stretch| immunity_view::Stretch {
        length: Some(match stretch {
            Stretch::Fixed(length) => Length::Seconds(length.as_secs()),
            Stretch::Percent(percent) => Length::Percent(percent),
        }),
    };
    ImmunityView {
        after_preemptions: immunity.after_preemptions,
        after_running: immunity.after_running.map(stretch),
        before_end: immunity.before_end.map(stretch),
    }
}

pub(super) fn texts(items: impl IntoIterator<Item: ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
