//! Why a job has not started, and when it will.

use muster_messages::why_view::pending::Prediction;
use muster_messages::why_view::{Earmark, Finding, Pending, Shortage, Start};

use super::Story;
use super::words::{self, capitalised, count, element};
use crate::commands::report::Report;

impl Story<'_> {
    pub(super) fn add_pending(&self, report: &mut Report, pending: &Pending) {
        if let Some(causes) = &pending.impossibility {
            section(report, "It can never run as it was submitted:");
            causes.split("; ").for_each(|cause| report.line(format!("  {}", capitalised(cause))));
            report.line(format!("Waiting will not help. To give it up: bkill {}", self.view.job));
        }
        section(report, "Why it waits:");
        pending.reasons.iter().for_each(|reason| add_finding(report, reason));
        if !pending.dependency.is_empty() {
            report.line(format!("    The condition is: {}", pending.dependency));
        }
        if let Some(note) = &pending.inactive_queue {
            report.line(format!("  {}", self.style.note("Queue inactivated", note)));
        }
        add_shortages(report, &pending.shortages);
        add_conditions(report, pending);
        pending.earmark.iter().for_each(|earmark| self.add_earmark(report, earmark));
        if pending.impossibility.is_none() {
            section(report, "When it will start:");
            self.prediction(pending).iter().for_each(|line| report.line(format!("  {line}")));
        }
    }

    fn add_earmark(&self, report: &mut Report, earmark: &Earmark) {
        section(report, "Slot reservation:");
        report.line(format!("  It began to collect what it needs {}.", self.when(earmark.since)));
        report.line(match (words::slots(&earmark.gathered), self.view.min_slots) {
            (0, _) => {
                "  No slot is free for it yet. They are kept for it as they come free.".into()
            }
            (kept, needed) => {
                format!("  It has {kept} of {needed} so far: {}.", words::shares(&earmark.gathered))
            }
        });
    }

    fn prediction(&self, pending: &Pending) -> Vec<String> {
        let is_now = |time: i64| time <= self.view.now;
        match pending.prediction {
            Some(Prediction::Start(Start { time, .. })) if is_now(time) => {
                vec!["At any moment.".into()]
            }
            Some(Prediction::Start(Start { time, ahead })) => {
                let verb = if ahead == 1 { "is" } else { "are" };
                let ahead = (ahead > 0)
                    .then(|| format!("{} {verb} ahead of it.", count(ahead, "waiting job")));
                let caveat = "That assumes each job runs to its time limit, and none jumps ahead.";
                let lines = [format!("Probably {}.", self.when(time)), caveat.into()];
                lines.into_iter().chain(ahead).collect()
            }
            Some(Prediction::NotBefore(time)) if is_now(time) => {
                vec!["Unknown: too many jobs are ahead of it to work that out.".into()]
            }
            Some(Prediction::NotBefore(time)) => {
                vec![format!("At the earliest {}.", self.when(time))]
            }
            None if !pending.dependency.is_empty() => {
                vec!["Not until that condition holds.".into()]
            }
            None if pending.inactive_queue.is_some() => {
                vec!["Not until an administrator activates the queue.".into()]
            }
            None => {
                let hint =
                    "A running job has one only if it has a time limit or estimate (-W or -We).";
                let hint = (!pending.conditions.is_empty() || !pending.shortages.is_empty())
                    .then_some(hint);
                let lines =
                    ["Unknown: what it waits for has no known end."].into_iter().chain(hint);
                lines.map(Into::into).collect()
            }
        }
    }
}

pub(super) fn add_finding(report: &mut Report, Finding { text, hosts, meaning }: &Finding) {
    report.line(match hosts {
        0 => format!("  {text}"),
        _ => format!("  {text} ({})", count(*hosts, "host")),
    });
    if !meaning.is_empty() {
        report.line(format!("    {meaning}"));
    }
}

pub(super) fn add_shortages(report: &mut Report, shortages: &[Shortage]) {
    if !shortages.is_empty() {
        section(report, "What is short, and who has it:");
        shortages.iter().for_each(|shortage| add_shortage(report, shortage));
    }
}

fn add_shortage(report: &mut Report, shortage: &Shortage) {
    let Shortage { title, used, most, holders, other_holders, .. } = shortage;
    let place = shortage.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    // Once is enough to name the resource, as in `2 of sim`.
    let most = most.split(" of ").next().unwrap_or_default();
    report.line(format!("  {}{place}: {used} in use, out of {most}", capitalised(title)));
    for holder in holders {
        let id = element(holder.job, holder.index);
        report.line(format!("    job {id} of {} has {}", holder.user, holder.amount));
    }
    if *other_holders > 0 {
        report.line(format!("    and {}", count(*other_holders, "more job")));
    }
}

/// The reasons count each host only once, and name no condition of `select`.
fn add_conditions(report: &mut Report, Pending { reasons, conditions, hosts, .. }: &Pending) {
    let is_told = |it: &Finding| reasons.iter().any(|reason| reason.text == it.text);
    if conditions.is_empty() {
        return;
    }
    section(report, "Hosts that fail each condition (a host may fail several):");
    for condition in conditions {
        report.line(format!("  {} of {hosts}: {}", condition.hosts, condition.text));
        if !is_told(condition) && !condition.meaning.is_empty() {
            report.line(format!("    {}", condition.meaning));
        }
    }
}

fn section(report: &mut Report, title: &str) {
    report.line("");
    report.line(title);
}
