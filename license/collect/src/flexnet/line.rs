//! The kinds of line that `lmstat` prints.

use muster_ledger::{Checkout, Handle, Licence, UNCOUNTED};
use muster_model::Tokens;

use super::holder;
use crate::text::{tokens, words};

/// How the lines begin that say nothing of counts.
const FILLER: [&str; 11] = [
    "lmutil - ",
    "lmstat - ",
    "Flexible License Manager status",
    "[Detecting lmgrd",
    "License file(s) on ",
    "Vendor daemon status",
    "Feature usage info",
    "vendor_string:",
    "floating license",
    "nodelocked license",
    "uncounted nodelocked license",
];

pub(super) enum Line<'a> {
    /// The start of the report of the server that is named.
    Report(&'a str),
    /// A server did not answer.
    Outage,
    VendorDown,
    /// A licence and its totals.
    Header(&'a str, Licence),
    /// A licence whose totals are not known.
    BadHeader,
    Checkout(Checkout),
    Reservation(Tokens),
    Filler,
    Unknown,
}

impl<'a> Line<'a> {
    pub fn read(text: &'a str) -> Self {
        // Users choose how their lines begin, and the server how they end. So the end comes first.
        let (started, queued) = (text.rfind("), start "), text.rfind(") queued for "));
        if queued > started {
            return Self::Filler;
        }
        if let Some(position) = started {
            let (head, tail) = text.split_at(position);
            return checkout(head, tail).map_or(Self::Unknown, Self::Checkout);
        }
        if let Some(rest) = text.strip_prefix("Users of ") {
            return header(rest).unwrap_or(Self::BadHeader);
        }
        if let Some(server) = text.strip_prefix("License server status:") {
            return Self::Report(server.trim());
        }
        if text.starts_with("Error getting status") {
            return Self::Outage;
        }
        if text.bytes().all(|byte| byte == b'-') || FILLER.iter().any(|it| text.starts_with(it)) {
            return Self::Filler;
        }
        Self::from_words(&words(text))
    }

    fn from_words(words: &[&str]) -> Self {
        match words {
            [count, "RESERVATION" | "RESERVATIONs", "for", .., server] if server.ends_with(')') => {
                tokens(count).map_or(Self::Unknown, Self::Reservation)
            }
            [pool, _, "vendor:", _, ..] if pool.starts_with('"') => Self::Filler,
            [name, said @ ..] if name.ends_with(':') => match said {
                ["license", "server", "UP", ..] | ["UP", ..] => Self::Filler,
                ["Cannot", "connect", ..] => Self::Outage,
                // FlexNet gives each failure a negative number.
                _ if said.iter().any(|word| word.starts_with("(-")) => Self::VendorDown,
                ["The", "desired", "vendor", ..] | ["Cannot", "read", ..] => Self::VendorDown,
                _ => Self::Unknown,
            },
            _ => Self::Unknown,
        }
    }
}

fn header(text: &str) -> Option<Line<'_>> {
    let (name, note) = text.strip_suffix(')')?.split_once('(')?;
    let name = name.trim_end().strip_suffix(':')?;
    let (issued, in_use) = match words(note)[..] {
        ["Total", "of", issued, _, "issued;", "Total", "of", in_use, .., "in", "use"] => {
            (tokens(issued)?, tokens(in_use)?)
        }
        ["Uncounted," | "Uncounted", ..] => (UNCOUNTED, Tokens::ZERO),
        ["Error:", ..] => (Tokens::ZERO, Tokens::ZERO),
        _ => return None,
    };
    Some(Line::Header(name, Licence { issued, in_use, ..Licence::default() }))
}

/// `head` is `user host display (vVERSION) (server/port handle`, and `tail` is the rest.
fn checkout(head: &str, tail: &str) -> Option<Checkout> {
    let (head, granted) = head.rsplit_once('(')?;
    let [server, id] = words(granted)[..] else { return None };
    let (host, port) = server.split_once('/')?;
    let handle = Handle { host: host.into(), port: port.into(), id: id.into(), vendor: "".into() };
    let (who, version) = head.trim_end().strip_suffix(')')?.rsplit_once("(v")?;
    let mut checkout = Checkout { tokens: Tokens(1), handle, ..holder::read(who, version)? };
    for note in tail.split([',', '(']) {
        match words(note)[..] {
            [count, "license" | "licenses"] => checkout.tokens = tokens(count)?,
            ["PID:", pid] => checkout.pid = pid.parse().ok(),
            _ => {}
        }
    }
    Some(checkout)
}
