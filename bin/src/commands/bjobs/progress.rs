//! How far a job has come, by its estimate or its run limit.

use crate::commands::listing::Row;

/// For how many milliseconds it is expected to run, and LSF's letter for the grounds: `E` for the
/// estimate, `L` for the limit, and `X` for the limit once the estimate has been passed.
fn expected(row: &Row) -> Option<(u64, char)> {
    row.element.start_time?;
    let [estimate, limit] = [row.job.estimate_seconds, row.job.run_limit_seconds]
        .map(|seconds| seconds.filter(|&it| it > 0).map(|it| it.saturating_mul(1000)));
    match estimate.filter(|&estimate| limit.is_none_or(|limit| estimate <= limit)) {
        None => Some((limit?, 'L')),
        Some(estimate) if row.run_milliseconds() <= estimate => Some((estimate, 'E')),
        Some(_) => Some((limit?, 'X')),
    }
}

/// When it ended, or is expected to.
pub fn finish_time(row: &Row) -> Option<String> {
    if let Some(time) = row.element.finish_time {
        return Some(row.style.time(time));
    }
    let (length, grounds) = expected(row)?;
    let length = length.saturating_add(row.element.paused_milliseconds);
    let end = row.element.start_time?.saturating_add_unsigned(length);
    Some(format!("{} {grounds}", row.style.time(end)))
}

pub fn time_left(row: &Row) -> Option<String> {
    let (length, grounds) = expected(row).filter(|_| row.element.finish_time.is_none())?;
    let left = length.saturating_sub(row.run_milliseconds());
    let minutes = left.div_ceil(1000) / 60;
    let usual = format!("{}:{}", minutes / 60, minutes % 60);
    Some(format!("{} {grounds}", row.style.length(left, usual)))
}

pub fn percent_complete(row: &Row) -> Option<String> {
    let (length, grounds) = expected(row)?;
    let (run, length) = (row.run_milliseconds().min(length) / 1000, length / 1000);
    Some(format!("{:.2}% {grounds}", 100.0 * run as f64 / length as f64))
}
