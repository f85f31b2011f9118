//! Turns an entry's changes into writes.

use std::collections::BTreeSet;
use std::ops::Range;

use muster_model::{ArrayIndex, Elapsed, ElementId, HostName, JobId};

use super::record::Record;
use super::{FORMAT, encode, keys};
use crate::{Change, RequestKey, State};

/// One change to the stored records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Sets a key.
    Put(Vec<u8>, Vec<u8>),
    /// Removes a key.
    Delete(Vec<u8>),
    /// Removes a range of keys.
    DeleteRange(Range<Vec<u8>>),
}

impl State {
    /// The writes that bring the records up to this state, given the `changes` of its last entry.
    pub fn writes(&self, changes: &[Change]) -> Vec<Write> {
        let mut writes = vec![put(&Record::Counters(self.counters))];
        changes.iter().for_each(|change| self.save(change, &mut writes));

        // Once for the entry, however many of their elements it touched.
        let jobs: BTreeSet<_> = changes.iter().filter_map(Change::progressed_job).collect();
        writes.extend(jobs.into_iter().filter_map(|job| self.waiting(job)));
        let hosts: BTreeSet<_> = changes.iter().filter_map(|it| self.changed_host(it)).collect();
        writes.extend(hosts.into_iter().map(|host| self.host(host)));
        writes
    }

    fn save(&self, change: &Change, writes: &mut Vec<Write>) {
        match change {
            Change::Configured => {
                // Nothing else can be logged before the first configuration.
                writes.push(put(&Record::Format(FORMAT)));
                let configuration = self.configuration.clone().map(Record::Configuration);
                writes.extend(configuration.as_ref().map(put));
            }
            Change::Submitted(job) => writes.extend(self.job(*job)),
            Change::Started(element) | Change::Controlled(element) | Change::Ended(element) => {
                writes.extend(self.element(*element));
            }
            Change::Cancelled(job) => writes.extend(self.cancelled(*job)),
            Change::Cleaned { job, was_array } => writes.extend(clean(*job, *was_array)),
            Change::BlobAdded(blob) => {
                writes.push(Write::Put(keys::blob(blob.id), blob.bytes.to_vec()));
            }
            Change::BlobDropped(blob) => writes.push(Write::Delete(keys::blob(*blob))),
            Change::Answer(request) => writes.push(self.answer(request)),
            Change::Journalled(record) => {
                let key = keys::journal(record.at.elapsed, record.number);
                writes.push(Write::Put(key, encode(record)));
            }
            Change::JournalTrimmed(before) => {
                let start = keys::journal(Elapsed::default(), 0);
                writes.push(Write::DeleteRange(start..keys::journal(*before, 0)));
            }
            Change::Host(_) | Change::Released(_) => {}
        }
    }

    fn changed_host<'a>(&'a self, change: &'a Change) -> Option<&'a HostName> {
        match change {
            Change::Host(host) => Some(host),
            Change::Started(element) => Some(self.jobs.attempt(*element)?.first_host()),
            _ => None,
        }
    }

    fn job(&self, id: JobId) -> Option<Write> {
        let job = self.jobs.get(id)?;
        Some(put(&Record::Job { id, submitted: job.submitted, spec: job.spec.clone() }))
    }

    fn waiting(&self, job: JobId) -> Option<Write> {
        Some(put(&Record::Waiting { job, waiting: self.jobs.get(job)?.waiting.clone() }))
    }

    fn cancelled(&self, job: JobId) -> Option<Write> {
        Some(put(&Record::Cancelled { job, cancelled: self.jobs.get(job)?.cancelled.clone() }))
    }

    fn element(&self, id: ElementId) -> Option<Write> {
        let element = self.jobs.get(id.job)?.element(id.index)?.clone();
        Some(put(&Record::Element { id, element }))
    }

    fn host(&self, name: &HostName) -> Write {
        match self.hosts.get(name).cloned() {
            Some(host) => put(&Record::Host { name: name.clone(), host }),
            None => Write::Delete(keys::host(name)),
        }
    }

    fn answer(&self, request: &RequestKey) -> Write {
        match self.answers.get(request).cloned() {
            Some((at, answer)) => put(&Record::Answer { request: request.clone(), at, answer }),
            None => Write::Delete(keys::answer(request)),
        }
    }
}

fn put(record: &Record) -> Write {
    Write::Put(record.key(), encode(record))
}

/// Deleted ranges slow every later read, so they are kept for arrays.
fn clean(job: JobId, was_array: bool) -> Vec<Write> {
    if was_array {
        return vec![Write::DeleteRange(keys::job(job)..keys::job(job.next()))];
    }
    let element = ElementId { job, index: ArrayIndex::NONE };
    [keys::job(job), keys::waiting(job), keys::element(element)].map(Write::Delete).into()
}
