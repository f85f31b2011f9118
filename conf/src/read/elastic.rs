//! What `lsf.conf` says of hosts that come and go.

use std::time::Duration;

use muster_model::{Parameters, Provisioner};

use crate::problem::Report;
use crate::syntax::record::Record;
use crate::syntax::values::number;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(30);
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);

pub fn read(record: &Record, into: &mut Parameters, report: &mut Report) {
    into.dynamic_host_timeout =
        record.read_noting("LSF_DYNAMIC_HOST_TIMEOUT", report, |text, notes| {
            host_timeout(text).inspect(|_| {
                notes.warn("a host that expires loses its jobs, and needs a token to join again");
            })
        });
    let seconds = |text: &str| number(1..=86_400)(text).map(Duration::from_secs);
    let interval = record.read("MUSTER_ELASTIC_INTERVAL", report, seconds);
    let timeout = record.read("MUSTER_ELASTIC_TIMEOUT", report, seconds);
    into.provisioner = record.read("MUSTER_ELASTIC_COMMAND", report, |command| {
        Ok(Provisioner {
            command: command.into(),
            interval: interval.unwrap_or(DEFAULT_INTERVAL),
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
        })
    });
}

fn host_timeout(text: &str) -> Result<Duration, String> {
    let minutes = text.strip_suffix(['m', 'M']).map(|count| (count, 60));
    let seconds = text.strip_suffix(['s', 'S']).map(|count| (count, 1));
    let (count, unit_seconds) = minutes.or(seconds).unwrap_or((text, 3600));
    let count: u64 = number(1..=1_000_000)(count)
        .map_err(|_| "expected hours, or a number with m or s, such as 10m")?;
    Ok(Duration::from_secs(count * unit_seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_in_hours_unless_it_says_otherwise() {
        let seconds = |text| host_timeout(text).ok().map(|it| it.as_secs());
        assert_eq!(["2", "10m", "10M", "45s"].map(seconds), [7200, 600, 600, 45].map(Some));
        assert_eq!(["0", "m", "-1", "1.5", "3d"].map(seconds), [None; 5]);
    }
}
