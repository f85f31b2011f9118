//! What the leader has noticed of each host's health. It decides nothing by this, and only shows it.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_messages::{AttemptResult, Fault, Load, VitalsView};
use muster_model::{Elapsed, HostName, Stamp, UserName};

/// A job keeps off a host that lacks its user, so nothing may ever show that this has been mended.
const STRANGER_MEMORY: Duration = Duration::from_hours(1);
const MOST_STRANGERS: usize = 16;

#[derive(Default)]
pub(crate) struct Vitals(BTreeMap<HostName, Signs>);

#[derive(Default)]
struct Signs {
    clock_lead_milliseconds: Option<i64>,
    certificate_end: Option<i64>,
    /// When it last failed to find each.
    strangers: BTreeMap<UserName, Elapsed>,
}

impl Vitals {
    pub(crate) fn note_load(&mut self, host: &HostName, load: &Load, now: Stamp) {
        let signs = self.0.entry(host.clone()).or_default();
        signs.clock_lead_milliseconds = load.wall_time.map(|it| it.saturating_sub(now.wall.0));
        signs.certificate_end = load.certificate_end;
        signs.strangers.retain(|_, at| now.elapsed.since(*at) < STRANGER_MEMORY);
    }

    pub(crate) fn note_result(
        &mut self,
        host: &HostName,
        user: &UserName,
        result: &AttemptResult,
        now: Elapsed,
    ) {
        let Some(Signs { strangers, .. }) = self.0.get_mut(host) else { return };
        if result.launch.is_some() {
            strangers.remove(user);
        } else if result.fault() == Fault::Account && strangers.len() < MOST_STRANGERS {
            strangers.insert(user.clone(), now);
        }
    }

    pub(crate) fn forget(&mut self, host: &HostName) {
        self.0.remove(host);
    }

    pub(crate) fn view(&self, host: &HostName) -> Option<VitalsView> {
        self.0.get(host).map(|signs| VitalsView {
            clock_lead_milliseconds: signs.clock_lead_milliseconds,
            certificate_end: signs.certificate_end,
            unknown_users: signs.strangers.keys().map(ToString::to_string).collect(),
        })
    }
}
