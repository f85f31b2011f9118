//! Configurations, and administrators' acts.

use std::sync::Arc;

use muster_model::{ConfigVersion, Configuration, HostName, Revision};

use super::Applying;
use crate::journal::Event;
use crate::{Act, Answer, Change, Deed, DeedKind, Note, Verdict, Version};

impl Applying<'_> {
    pub(super) fn configure(
        &mut self,
        replaces: ConfigVersion,
        note: Note,
        configuration: Arc<Configuration>,
    ) -> Verdict {
        if replaces != self.state.counters.config {
            return Verdict::Stale;
        }
        let version = replaces.next();
        self.state.counters.config = version;
        self.state.counters.revision = self.state.counters.revision.next();
        let skipped = configuration.cluster.parameters.skipped_jobs;
        self.state.counters.last_job = self.state.counters.last_job.max(skipped);
        let before = self.state.configuration.replace(configuration.clone());
        self.changes.push(Change::Configured);
        self.journal(Event::Configured { version, by: note.by.clone() });
        // The same files come again whenever an `#if time()` turns, and make no new version.
        if before.is_none_or(|before| before.sources != configuration.sources) {
            let files = Version { note: note.clone(), sources: configuration.sources.clone() };
            let dropped = self.state.versions.push(version.0, files);
            self.changes.extend(dropped.into_iter().chain([version.0]).map(Change::Version));
            self.record(Deed { note, kind: DeedKind::Configured(version) });
        } else if note.by.is_some() {
            self.record(Deed { note, kind: DeedKind::Act(Act::Recheck) });
        }
        Verdict::Done
    }

    pub(super) fn administer(
        &mut self,
        revision: Revision,
        note: Note,
        act: Act,
    ) -> Option<Answer> {
        // The leader has checked it against the reservations and files of that revision.
        (revision == self.state.counters.revision).then_some(())?;
        self.state.counters.revision = revision.next();
        let answer = self.act(&act, &note);
        let deed = Deed { note, kind: DeedKind::Act(act) };
        self.journal(Event::Administered(deed.clone()));
        self.record(deed);
        Some(answer)
    }

    pub(super) fn shut(&mut self, host: HostName, comment: String) -> Verdict {
        // An administrator's reason stands.
        if self.state.administration.locks(&host).is_none() {
            let act = Act::Close { hosts: vec![host], lock: String::new() };
            self.administer(self.state.counters.revision, self.note(None, comment), act);
        }
        Verdict::Done
    }

    fn act(&mut self, act: &Act, note: &Note) -> Answer {
        let administration = &mut self.state.administration;
        match act {
            Act::Switch { queues, switch } => {
                queues.iter().for_each(|queue| administration.turn(queue, *switch, note));
                self.changes.extend(queues.iter().cloned().map(Change::Switched));
            }
            Act::Close { hosts, lock } => {
                for host in hosts {
                    administration
                        .hosts
                        .entry(host.clone())
                        .or_default()
                        .insert(lock.clone(), note.clone());
                }
                self.changes.extend(hosts.iter().cloned().map(Change::Locked));
            }
            Act::Open { hosts, lock } => {
                hosts.iter().for_each(|host| administration.unlock(host, lock.as_ref()));
                self.changes.extend(hosts.iter().cloned().map(Change::Locked));
            }
            Act::Reserve(reservation) | Act::Amend(reservation) => {
                let name = &reservation.name;
                let is_new =
                    administration.reservations.insert(name.clone(), reservation.clone()).is_none();
                self.state.counters.reservations += u64::from(is_new);
                self.changes.push(Change::Reserved(name.clone()));
                return Answer::Reserved(name.clone());
            }
            Act::Cancel(name) => {
                administration.reservations.remove(name);
                self.changes.push(Change::Reserved(name.clone()));
            }
            Act::Recheck => {}
        }
        Answer::Done
    }

    fn record(&mut self, deed: Deed) {
        let number = self.state.counters.journal_records;
        let dropped = self.state.deeds.push(number, deed);
        self.changes.extend(dropped.into_iter().chain([number]).map(Change::Deed));
    }

    /// Drops the reservations that are over, and the usage that no longer weighs anything.
    pub(super) fn forget_the_past(&mut self) {
        let Some(configuration) = self.state.configuration.clone() else { return };
        let (config, now) = (&configuration.cluster, self.at);
        let reservations = &mut self.state.administration.reservations;
        let over = reservations
            .extract_if(.., |_, it| it.schedule.times(now.wall, config.zone).next().is_none());
        self.changes.extend(over.map(|(name, _)| Change::Reserved(name)));
        let forgotten = self.state.spending.extract_if(.., |payer, spent| {
            spent.is_forgotten(now.elapsed, config.factors(&payer.queue))
        });
        self.changes.extend(forgotten.map(|(payer, _)| Change::Spent(payer)));
    }
}
