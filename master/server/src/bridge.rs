//! Translates between a master and its replica, which know nothing of each other.
//!
//! It has no thread or socket, so the simulation uses it too.

use std::collections::BTreeMap;
use std::ops::Range;
use std::{iter, vec};

use anyhow::{Context, Result};
use muster_leader::{Blobs, Dispatch, Event, Letter};
use muster_messages::{Message, Offer, Orders, PeerCall, Start};
use muster_model::{BlobId, Term};
use muster_replication::{Committed, Input, LogIndex, Output, Records, Write};
use muster_state::State;
use muster_state::store::{self, FormatError, Loader, Scan, Shelf, keys};

/// A message ends with the start or the offer that takes it past this.
const ORDERS_BYTES: usize = 4 << 20;

/// The state that `records` describe.
pub fn load_state(records: &Records) -> Result<State> {
    let mut loader = Loader::default();
    for record in records.range(keys::LOADED) {
        loader.add(&record?.1)?;
    }
    Ok(loader.finish()?)
}

/// What an output means to the master, if anything.
pub fn event(output: Output) -> Result<Option<Event>> {
    Ok(match output {
        Output::Apply(entries) => committed(&entries)?,
        Output::Restore(records) => Some(Event::Restored(load_state(&records)?.into())),
        Output::Elected(term) => Some(Event::Elected(Term(term))),
        Output::Deposed => Some(Event::Deposed),
        Output::Confirmed(number) => Some(Event::Confirmed(number)),
        Output::Membership(it) => Some(Event::Addresses(it.addresses.into_values().collect())),
        Output::Send(..) | Output::SendSnapshot(..) => None,
    })
}

fn committed(entries: &[Committed]) -> Result<Option<Event>> {
    let Some(index) = entries.last().map(|entry| entry.index.0) else { return Ok(None) };
    let decode = |Committed { index, term, data }: &Committed| {
        let entry = store::decode(data).with_context(|| format!("log entry {}", index.0))?;
        Ok((Term(*term), entry))
    };
    let proposed = entries.iter().filter(|entry| !entry.data.is_empty());
    let entries = proposed.map(decode).collect::<Result<_>>()?;
    Ok(Some(Event::Committed { index, entries }))
}

/// The input that stores what the entries up to `index` changed.
pub fn save(index: u64, writes: Vec<store::Write>) -> Input {
    Input::Save { applied: LogIndex(index), writes: writes.into_iter().map(write).collect() }
}

pub(crate) fn write(write: store::Write) -> Write {
    match write {
        store::Write::Put(key, value) => Write::Put(key, value),
        store::Write::Delete(key) => Write::Delete(key),
        store::Write::DeleteRange(range) => Write::DeleteRange(range),
    }
}

/// The records, as an inquiry reads them.
pub struct Stored(pub Records);

impl Shelf for Stored {
    fn value(&self, key: &[u8]) -> Result<Option<Vec<u8>>, FormatError> {
        self.0.get(key).map_err(unreadable)
    }

    fn scan(&self, range: Range<Vec<u8>>) -> Scan<'_> {
        Box::new(self.0.range(&range.start[..]..&range.end[..]).map(|it| it.map_err(unreadable)))
    }
}

fn unreadable(error: muster_replication::Error) -> FormatError {
    FormatError::Disk(error.to_string())
}

/// A letter with its scripts and environments, as one or more calls of bounded size. All else goes
/// with the last, since it may name any of the offers.
pub fn filled_calls(
    Letter { mut call, blobs }: Letter,
    records: Records,
) -> impl Iterator<Item = Result<PeerCall>> {
    let (mut offers, mut rest) = (iter::zip(std::mem::take(&mut call.offers), blobs), Some(call));
    let read = move |id| records.get(&keys::blob(id))?.context("a job's script is gone");
    let fill = move |offer: &mut Offer, blobs: Blobs| -> Result<()> {
        let job = offer.submission.get_or_insert_default();
        (job.script, job.environment) = (read(blobs.script)?, read(blobs.environment)?);
        job.input = blobs.input.map(&read).transpose()?;
        job.eexec_input = blobs.eexec_input.map(&read).transpose()?.unwrap_or_default();
        Ok(())
    };
    iter::from_fn(move || {
        rest.as_ref()?;
        let (mut filled, mut bytes) = (Vec::new(), 0);
        while bytes < ORDERS_BYTES
            && let Some((mut offer, blobs)) = offers.next()
        {
            if let Err(error) = fill(&mut offer, blobs) {
                return Some(Err(error));
            }
            bytes += offer.encoded_len();
            filled.push(offer);
        }
        Some(Ok(PeerCall {
            offers: filled,
            ..rest.take_if(|_| offers.len() == 0).unwrap_or_default()
        }))
    })
}

/// A dispatch with its scripts and environments, as one or more messages of bounded size.
pub struct FilledOrders {
    records: Records,
    starts: iter::Zip<vec::IntoIter<Start>, vec::IntoIter<Blobs>>,
    /// The controls may name any of the starts, so most go with the last.
    last: Option<Orders>,
}

impl FilledOrders {
    /// `records` must have every save that came before the dispatch.
    pub fn new(Dispatch { mut orders, blobs }: Dispatch, records: Records) -> Self {
        let starts = iter::zip(std::mem::take(&mut orders.starts), blobs);
        Self { records, starts, last: Some(orders) }
    }

    /// Whether the last message has been made.
    pub fn is_over(&self) -> bool {
        self.last.is_none()
    }

    fn next_starts(&mut self) -> Result<Vec<Start>> {
        // The elements of an array share their blobs.
        let mut known = BTreeMap::<BlobId, Vec<u8>>::new();
        let mut read = |id| -> Result<_> {
            if let Some(blob) = known.get(&id) {
                return Ok(blob.clone());
            }
            let blob = self.records.get(&keys::blob(id))?.context("a job's script is gone")?;
            Ok(known.entry(id).or_insert(blob).clone())
        };
        let (mut starts, mut bytes) = (Vec::new(), 0);
        while bytes < ORDERS_BYTES
            && let Some((start, blobs)) = self.starts.next()
        {
            let start = Start {
                script: read(blobs.script)?,
                environment: read(blobs.environment)?,
                input: blobs.input.map(&mut read).transpose()?,
                eexec_input: blobs.eexec_input.map(&mut read).transpose()?.unwrap_or_default(),
                ..start
            };
            bytes += start.encoded_len();
            starts.push(start);
        }
        Ok(starts)
    }
}

impl Iterator for FilledOrders {
    type Item = Result<Orders>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut last = self.last.take()?;
        Some(self.next_starts().map(|starts| {
            if self.starts.len() == 0 {
                return Orders { starts, ..last };
            }
            // These starts may be taking the places of the attempts that are to be suspended.
            let highest = starts.last().map_or(0, |start| start.number);
            let suspensions =
                last.controls.extract_if(.., |it| it.suspended && it.start <= highest);
            let controls = suspensions.collect();
            let Orders { epoch, term, .. } = *self.last.insert(last);
            Orders { epoch, term, starts, controls, ..Orders::default() }
        }))
    }
}

#[cfg(test)]
mod tests {
    use muster_messages::Control;
    use muster_replication::{Driver, MemoryDisk, ReplicaId, Settings, initialise};

    use super::*;

    #[test]
    fn a_suspension_goes_with_the_first_piece_that_can_take_it() {
        let (disk, blob) = (MemoryDisk::default(), BlobId([1; 32]));
        initialise(&disk, ReplicaId(1), &[ReplicaId(1)]).unwrap();
        let settings = Settings { election_ticks: 8..9, kept_entries: 10, kept_bytes: 1 << 20 };
        let mut driver = Driver::open(Box::new(disk), settings).unwrap();
        driver
            .step(save(1, vec![store::Write::Put(keys::blob(blob), vec![0; ORDERS_BYTES])]))
            .unwrap();
        driver.flush(&mut drop).unwrap();

        let starts = [5, 6, 7].map(|number| Start { number, ..Start::default() }).into();
        let control = |(start, suspended)| Control { start, suspended, ..Control::default() };
        let controls = [(1, false), (2, true), (6, true)].map(control).into();
        let orders = Orders { starts, controls, ..Orders::default() };
        let pieces = FilledOrders::new(
            Dispatch {
                orders,
                blobs: vec![
                    Blobs {
                        script: blob,
                        environment: blob,
                        input: None,
                        eexec_input: None
                    };
                    3
                ],
            },
            driver.records().unwrap(),
        );
        let controlled =
            |orders: Result<Orders>| orders.unwrap().controls.iter().map(|it| it.start).collect();
        assert_eq!(pieces.map(controlled).collect::<Vec<Vec<_>>>(), [[2], [6], [1]]);
    }
}
