//! The lines that say why a job waits, or is suspended.

use crate::commands::listing::Row;
use crate::commands::options::Options;

/// Which reasons are asked for.
#[derive(Clone, Copy, Default)]
pub struct Reasons {
    pub pending: Option<Level>,
    pub suspending: bool,
}

/// `-p0` to `-p3`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Plain,
    Main,
    Candidates,
    AllHosts,
}

impl Reasons {
    pub fn of(options: &Options) -> Self {
        let level = |(option, _)| match option {
            "p1" => Level::Main,
            "p2" => Level::Candidates,
            "p3" => Level::AllHosts,
            _ => Level::Plain,
        };
        let numbered = options.last_of(&["p0", "p1", "p2", "p3"]);
        let pending = numbered.or(options.last_of(&["p"])).map(level);
        Self { pending, suspending: options.has("s") }
    }

    /// The lines below a row of a table.
    pub fn lines(self, row: &Row) -> Vec<String> {
        let mut lines = self.pending.map(|level| level.lines(row)).unwrap_or_default();
        // A held job has one reason, which is of both kinds.
        if self.suspending && lines.is_empty() {
            lines.extend(row.suspending_reason().map(|reason| format!(" {reason};")));
        }
        lines
    }
}

impl Level {
    pub fn lines(self, row: &Row) -> Vec<String> {
        let lines = row.pending_reasons().map(|reason| format!(" {reason}"));
        match self {
            Self::Plain => lines.collect(),
            Self::Main => lines.take(1).collect(),
            Self::Candidates | Self::AllHosts => self.by_hosts(row),
        }
    }

    /// First what holds for the job as a whole, then a list for each kind of host.
    fn by_hosts(self, row: &Row) -> Vec<String> {
        let reasons = row.element.pending_reasons.iter().zip(row.pending_reasons());
        let (general, of_hosts): (Vec<_>, Vec<_>) = reasons.partition(|(it, _)| it.hosts == 0);
        let (others, candidates): (Vec<_>, Vec<_>) =
            of_hosts.into_iter().partition(|(it, _)| it.rules_out);
        let counts = [&candidates, &others]
            .map(|reasons| reasons.iter().map(|(it, _)| u64::from(it.hosts)).sum::<u64>());
        let total = counts[0] + counts[1];
        // With no candidate, the other hosts are all that there is to tell.
        let tells_others = self == Self::AllHosts || (candidates.is_empty() && general.is_empty());
        let kinds = [("Candidate", candidates), ("Non-candidate", others)].into_iter().zip(counts);

        let mut lines: Vec<_> = general.iter().map(|(_, text)| format!(" {text}")).collect();
        for ((kind, reasons), count) in kinds.take(if tells_others { 2 } else { 1 }) {
            if count > 0 {
                lines.push(format!(" {kind} host pending reasons ({count} of {total} hosts):"));
                lines.extend(reasons.iter().map(|(_, text)| format!("   {text}")));
            }
        }
        lines
    }
}
