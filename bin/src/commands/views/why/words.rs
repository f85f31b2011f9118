//! Numbers, times and hosts, as a person would say them.

use muster_messages::HostShare;

/// The most hosts that a sentence names.
const NAMED_HOSTS: usize = 5;

/// `1 slot` or `2 slots`.
pub fn count(number: impl Into<u64>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// `12`, or `12[3]`.
pub fn element(job: u64, index: u32) -> String {
    if index == 0 { job.to_string() } else { format!("{job}[{index}]") }
}

/// `2 slots on a, 1 slot on b`.
pub fn shares(shares: &[HostShare]) -> String {
    let (named, rest) = shares.split_at(shares.len().min(NAMED_HOSTS));
    let named = named.iter().map(|it| format!("{} on {}", count(it.slots, "slot"), it.host));
    let rest = (!rest.is_empty()).then(|| {
        format!("and {} on {}", count(slots(rest), "slot"), count(rest.len() as u64, "more host"))
    });
    named.chain(rest).collect::<Vec<_>>().join(", ")
}

pub fn slots(shares: &[HostShare]) -> u64 {
    shares.iter().map(|share| u64::from(share.slots)).sum()
}

/// `in 2 hours 5 minutes`, or `40 seconds ago`.
pub fn distance(milliseconds: i64) -> String {
    let seconds = (milliseconds.unsigned_abs() + 500) / 1000;
    let minutes = (seconds + 30) / 60;
    let pair = |large: u64, of_large, small: u64, of_small| match small {
        0 => count(large, of_large),
        _ => format!("{} {}", count(large, of_large), count(small, of_small)),
    };
    let length = match minutes {
        _ if seconds == 0 => return "just now".into(),
        _ if seconds < 60 => count(seconds, "second"),
        ..60 => count(minutes, "minute"),
        60..1440 => pair(minutes / 60, "hour", minutes % 60, "minute"),
        _ => pair(minutes / 1440, "day", minutes % 1440 / 60, "hour"),
    };
    if milliseconds > 0 { format!("in {length}") } else { format!("{length} ago") }
}

/// A section of `-R` keeps its small letter.
pub fn capitalised(text: &str) -> String {
    if text.starts_with("select[") {
        return text.into();
    }
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
