//! What `Parameters` sets for all features, and a `Feature` may set otherwise.

use std::time::Duration;

use muster_model::{RecallTerms, TokenPool};

use crate::problem::Report;
use crate::syntax::record::Record;
use crate::syntax::values::{boolean, choice};

/// The longest interval: a year.
const MOST_SECONDS: f64 = 31_536_000.0;

#[derive(Clone, Copy)]
pub struct Terms {
    pub is_cluster_mode: bool,
    pub is_by_user: bool,
    reuses_at_once: bool,
    counts_reservations: bool,
    pub recall: RecallTerms,
    /// Unset, it follows `LM_REMOVE_SUSP_JOBS`, wherever that is set.
    release_timeout: Option<Duration>,
}

impl Terms {
    /// These, with what `record` sets.
    pub fn under(mut self, record: &Record, report: &mut Report) -> Self {
        let recall = &mut self.recall;
        for (switch, keyword) in [
            (&mut self.is_cluster_mode, "CLUSTER_MODE"),
            (&mut self.reuses_at_once, "FAST_DISPATCH"),
            (&mut self.counts_reservations, "LM_RESERVATION"),
            (&mut recall.takes_promised, "PREEMPT_RESERVE"),
            (&mut recall.takes_peers_first, "LS_PREEMPT_PEER"),
            (&mut recall.takes_largest_first, "ENABLE_MINJOB_PREEMPTION"),
            (&mut recall.is_limited, "LS_ENABLE_MAX_PREEMPT"),
        ] {
            record.update(switch, keyword, report, boolean);
        }
        record.update(&mut self.is_by_user, "MUSTER_SHARE_BY", report, |text| {
            choice(text, &[("PROJECT", false), ("USER", true)])
        });
        record.update(&mut recall.grace, "LM_REMOVE_INTERVAL", report, delay);
        record.update(&mut recall.removal_interval, "LM_REMOVE_SUSP_JOBS_INTERVAL", report, delay);
        record.update(&mut recall.removal, "LM_REMOVE_SUSP_JOBS", report, |text| {
            Ok(Some(delay(text)?).filter(|length| !length.is_zero()))
        });
        let timeout = record.read("MUSTER_RELEASE_TIMEOUT", report, interval);
        Self { release_timeout: timeout.or(self.release_timeout), ..self }
    }

    pub fn impose(self, pool: TokenPool) -> TokenPool {
        let Self { is_by_user, reuses_at_once, counts_reservations, mut recall, .. } = self;
        let usual = recall.timeout.max(recall.removal.unwrap_or_default());
        recall.timeout = self.release_timeout.unwrap_or(usual);
        let is_by_user = is_by_user && !pool.accounts.is_empty();
        TokenPool { is_by_user, reuses_at_once, counts_reservations, recall, ..pool }
    }
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            is_cluster_mode: false,
            is_by_user: false,
            reuses_at_once: true,
            counts_reservations: true,
            recall: RecallTerms::default(),
            release_timeout: None,
        }
    }
}

/// Reads seconds, which may have a fraction.
pub fn interval(text: &str) -> Result<Duration, String> {
    seconds(text, 0.1)
}

/// The same, or 0.
fn delay(text: &str) -> Result<Duration, String> {
    seconds(text, 0.0)
}

fn seconds(text: &str, least: f64) -> Result<Duration, String> {
    let seconds = muster_model::decimal(text).filter(|it| (least..=MOST_SECONDS).contains(it));
    let seconds =
        seconds.ok_or_else(|| format!("expected seconds, from {least} to {MOST_SECONDS}"))?;
    Ok(Duration::from_millis((seconds * 1000.0).round() as u64))
}
