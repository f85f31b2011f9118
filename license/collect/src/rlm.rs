//! Reads RLM's `rlmstat -a`.

use std::collections::BTreeSet;

use muster_ledger::{Checkout, Handle, Licence, Status, UNCOUNTED};
use muster_model::Tokens;

use crate::CollectError;
use crate::text::{Answer, add, excerpt, listed, note_gap, tokens, warn, words};

/// Reads what `rlmstat -a` printed. Totals come from the pools, and the usage only says whose the
/// licences are. Text that is cut off is treated as by [`read_lmstat`](crate::read_lmstat).
pub fn read_rlmstat(bytes: &[u8]) -> Result<Status, CollectError> {
    let answer = Answer::new(bytes);
    let mut reader = Reader::default();
    answer.lines().filter(|text| !text.is_empty()).for_each(|text| reader.take(text));
    reader.finish(&answer)
}

#[derive(Default)]
struct Reader<'a> {
    status: Status,
    block: Block,
    /// The vendors that run, and whose pools are yet to come.
    awaited: BTreeSet<&'a str>,
    /// The product whose counts are on the next line.
    product: Option<&'a str>,
    outage: Option<&'a str>,
    /// Whether the last line is one that a whole answer can end with.
    may_end: bool,
}

#[derive(Default, PartialEq, Eq)]
enum Block {
    /// Versions and statistics.
    #[default]
    Other,
    Vendors,
    Pools,
    /// With the server that its checkouts are from.
    Usage(Handle),
}

impl<'a> Reader<'a> {
    fn take(&mut self, text: &'a str) {
        let (product, words) = (self.product.take(), words(text));
        self.may_end = true;
        if let Block::Usage(server) = &self.block
            && let Some((name, checkout, from_reservations)) = checkout(text, server)
        {
            match self.status.licences.get_mut(name) {
                Some(licence) => charge(licence, checkout, from_reservations),
                None => warn(&mut self.status, text),
            }
        } else if let Some((name, pool)) = product.zip(pool(text)) {
            // The count of those in use could be cut short, were it the last on its line.
            self.may_end = text.contains("exp:") || pool.issued == UNCOUNTED;
            add(&mut self.status, name, pool);
        } else {
            self.take_words(text, &words);
        }
    }

    fn take_words(&mut self, text: &'a str, words: &[&'a str]) {
        match *words {
            [_, "ISV", "servers", _] => self.block = Block::Vendors,
            [vendor, "license", "pool", "status", "on", ..] => {
                self.awaited.remove(vendor);
                (self.block, self.may_end) = (Block::Pools, false);
            }
            [vendor, "license", "usage", "status", "on", host, "(port", port] => {
                let (host, port) = (host.into(), port.trim_end_matches(')').into());
                self.block =
                    Block::Usage(Handle { host, port, vendor: vendor.into(), id: "".into() });
            }
            [rule] if rule.starts_with("---") => self.block = Block::Other,
            [vendor, _, "Yes", _] if self.block == Block::Vendors => {
                _ = self.awaited.insert(vendor)
            }
            [vendor, _, "No", _] if self.block == Block::Vendors => {
                note_gap(&mut self.status, &format!("the ISV server {vendor} is not running"));
            }
            ["Error", "connecting", ..] => self.outage = self.outage.or(Some(text)),
            [name, version] | [name, version, "pool:", _] if version.starts_with('v') => {
                (self.product, self.may_end) = (Some(name), false);
            }
            [key, ..] if self.block == Block::Pools && is_detail(key) => {}
            _ if matches!(self.block, Block::Other | Block::Vendors) => self.may_end = false,
            _ => {
                self.may_end = false;
                warn(&mut self.status, text);
            }
        }
    }

    fn finish(mut self, answer: &Answer) -> Result<Status, CollectError> {
        if self.status.licences.is_empty() && self.status.gap.is_none() {
            let unreachable = |outage| CollectError::Unreachable(excerpt(outage));
            return Err(self.outage.map_or_else(|| answer.no_status(), unreachable));
        }
        let mut licences = self.status.licences.iter();
        let unfinished =
            licences.find(|(_, it)| listed(it) < it.in_use).map(|(name, _)| name.clone());
        let is_whole = self.may_end && unfinished.is_none();
        if self.product.is_some() || (answer.breaks_off() && !is_whole) {
            return Err(answer.cut_off());
        }
        let gaps = [
            self.outage.map(String::from),
            self.awaited.first().map(|vendor| format!("the ISV server {vendor} lists no pool")),
            unfinished.map(|name| format!("the answer lacks users of {name}")),
        ];
        gaps.iter().flatten().for_each(|gap| note_gap(&mut self.status, gap));
        Ok(self.status)
    }
}

/// Whether `key` begins a pool's further lines, as `obsolete:` does, but not its counts.
fn is_detail(key: &str) -> bool {
    key.ends_with(':') && key != "count:"
}

/// `count: 9, # reservations: 0, inuse: 2, exp: permanent`. Its reservations count as idle, and so
/// as in use, until a checkout draws on them.
fn pool(text: &str) -> Option<Licence> {
    let (mut issued, mut in_use, mut reserved) = (None, None, Tokens::ZERO);
    for field in text.split(',') {
        match words(field)[..] {
            ["UNCOUNTED"] | ["count:", "UNCOUNTED" | "unlimited"] => issued = Some(UNCOUNTED),
            ["count:", count] => issued = tokens(count),
            ["inuse:", count] => in_use = tokens(count),
            ["#", "reservations:" | "res:", count] => reserved = tokens(count)?,
            _ => {}
        }
    }
    let issued = issued?;
    let in_use = in_use.or((issued == UNCOUNTED).then_some(Tokens::ZERO))? + reserved;
    Some(Licence { issued, in_use, reserved, checkouts: Vec::new() })
}

/// `product v1.0: user@host 2/0 at 11/01 09:01  (handle: 15a)`. The user chose what is in the
/// middle, so it is read from both ends. Also returns how many it took from reservations.
fn checkout<'a>(text: &'a str, server: &Handle) -> Option<(&'a str, Checkout, Tokens)> {
    let noted = text.strip_suffix(']').and_then(|text| text.rsplit_once("[I:"));
    let words = words(noted.map_or(text, |(text, _)| text));
    let [name, _, ref who @ .., counts, "at", _, _, "(handle:", id] = words[..] else {
        return None;
    };
    let (held, reserved) = counts.split_once('/')?;
    let (held, reserved) = (tokens(held)?, tokens(reserved)?);
    let who = who.join(" ");
    let (user, host) = who.rsplit_once('@')?;
    let checkout = Checkout {
        user: user.into(),
        host: host.into(),
        tokens: held.max(reserved),
        handle: Handle { id: id.strip_suffix(')')?.into(), ..server.clone() },
        ..Checkout::default()
    };
    Some((name, checkout, reserved))
}

fn charge(licence: &mut Licence, checkout: Checkout, from_reservations: Tokens) {
    let no_longer_idle = from_reservations.min(licence.reserved);
    licence.reserved -= no_longer_idle;
    licence.in_use -= no_longer_idle;
    licence.checkouts.push(checkout);
}
