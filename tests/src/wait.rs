//! Waiting for a condition.

use std::thread;
use std::time::{Duration, Instant};

/// It only turns a hang into a failure, so it is far longer than anything should take.
const PATIENCE: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Repeats `look` until it finds something. `None` if it never does.
pub(crate) fn poll<Found>(mut look: impl FnMut() -> Option<Found>) -> Option<Found> {
    let began = Instant::now();
    loop {
        let found = look();
        if found.is_some() || began.elapsed() > PATIENCE {
            return found;
        }
        thread::sleep((began.elapsed() / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE));
    }
}

/// Repeats `look` until it finds something, and fails the test if it never does.
#[track_caller]
pub fn wait_for<Found>(what: &str, look: impl FnMut() -> Option<Found>) -> Found {
    let Some(found) = poll(look) else { panic!("gave up waiting for {what}") };
    found
}

/// Waits until `holds`, and fails the test if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
