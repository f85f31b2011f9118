//! Where each record lives. The first byte names its table, and numbers sort as they count.

use std::ops::Range;

use muster_model::{BlobId, Elapsed, ElementId, HostName, JobId, QueueName, ReservationName};

use super::encode;
use crate::{Payer, RequestKey};

pub(super) const FORMAT: [u8; 1] = [0];
pub(super) const COUNTERS: [u8; 1] = [1];
pub(super) const CONFIGURATION: [u8; 1] = [2];
const HOSTS: u8 = 3;
const JOBS: u8 = 4;
const ANSWERS: u8 = 5;
const SWITCHES: u8 = 6;
const LOCKS: u8 = 7;
const RESERVATIONS: u8 = 8;
const DEEDS: u8 = 9;
const VERSIONS: u8 = 10;
const SPENDING: u8 = 11;
const BLOBS: u8 = 0x80;
const JOURNAL_RECORDS: u8 = 0x81;

/// The records that a [`Loader`](super::Loader) takes. The others stay on disk.
pub const LOADED: Range<&[u8]> = &[0]..&[BLOBS];

/// The journal, oldest record first.
pub const JOURNAL: Range<&[u8]> = &[JOURNAL_RECORDS]..&[JOURNAL_RECORDS + 1];

/// A blob. Its value is its bytes, with no encoding.
pub fn blob(id: BlobId) -> Vec<u8> {
    [&[BLOBS], &id.0[..]].concat()
}

pub(super) fn host(name: &HostName) -> Vec<u8> {
    [&[HOSTS], name.as_str().as_bytes()].concat()
}

pub(super) fn switches(queue: &QueueName) -> Vec<u8> {
    [&[SWITCHES], queue.as_str().as_bytes()].concat()
}

pub(super) fn locks(host: &HostName) -> Vec<u8> {
    [&[LOCKS], host.as_str().as_bytes()].concat()
}

pub(super) fn reservation(name: &ReservationName) -> Vec<u8> {
    [&[RESERVATIONS], name.as_str().as_bytes()].concat()
}

pub(super) fn deed(number: u64) -> Vec<u8> {
    [&[DEEDS], &number.to_be_bytes()[..]].concat()
}

pub(super) fn version(number: u64) -> Vec<u8> {
    [&[VERSIONS], &number.to_be_bytes()[..]].concat()
}

pub(super) fn spent(Payer { queue, partition, user, group }: &Payer) -> Vec<u8> {
    [vec![SPENDING], encode(&(queue, partition, user, group))].concat()
}

/// It begins the keys of the job's other records, which therefore follow it.
pub(super) fn job(id: JobId) -> Vec<u8> {
    [&[JOBS], &id.0.to_be_bytes()[..]].concat()
}

pub(super) fn waiting(id: JobId) -> Vec<u8> {
    [&job(id)[..], &[0]].concat()
}

pub(super) fn element(id: ElementId) -> Vec<u8> {
    [&job(id.job)[..], &[1], &id.index.0.to_be_bytes()].concat()
}

pub(super) fn cancelled(id: JobId) -> Vec<u8> {
    [&job(id)[..], &[2]].concat()
}

pub(super) fn answer(RequestKey { user, id, part }: &RequestKey) -> Vec<u8> {
    [&[ANSWERS], &id.0[..], &part.to_be_bytes(), user.as_str().as_bytes()].concat()
}

pub(super) fn journal(at: Elapsed, number: u64) -> Vec<u8> {
    [&[JOURNAL_RECORDS], &at.0.to_be_bytes()[..], &number.to_be_bytes()].concat()
}
