//! How much of a host or a feature other reservations take at the times of one.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;
use std::ops::Range;
use std::time::Duration;

use muster_model::{
    HostName, Reservation, ResourceName, Schedule, Slots, Timestamp, Tokens, Windows, Zone,
};

/// Every recurring schedule repeats after this.
const WEEK: Duration = Duration::from_hours(7 * 24);

/// The reservations that one schedule has to share hosts and tokens with.
pub(super) struct Rivals<'a> {
    schedule: &'a Schedule,
    others: Vec<&'a Reservation>,
    now: Timestamp,
    zone: Zone,
    /// Hosts of one rack mostly have the same rivals: by position in `others`, with their slots.
    known: BTreeMap<Vec<(usize, Slots)>, Slots>,
}

impl<'a> Rivals<'a> {
    pub(super) fn new(
        own: &'a Reservation,
        all: impl Iterator<Item = &'a Reservation>,
        now: Timestamp,
        zone: Zone,
    ) -> Self {
        Self::during(&own.schedule, all.filter(|other| other.name != own.name), now, zone)
    }

    pub(super) fn during(
        schedule: &'a Schedule,
        others: impl Iterator<Item = &'a Reservation>,
        now: Timestamp,
        zone: Zone,
    ) -> Self {
        Self { schedule, others: others.collect(), now, zone, known: BTreeMap::new() }
    }

    /// The most slots that they hold on `host` at once.
    pub(super) fn peak(&mut self, host: &HostName) -> Slots {
        let held = self.others.iter().enumerate().filter_map(|(position, other)| {
            let slots = *other.hosts.get(host)?;
            // A system reservation has all of a host, even one that has grown.
            Some((position, if other.users.is_some() { slots } else { Slots(u32::MAX) }))
        });
        let held: Vec<_> = held.collect();
        let peak = self.known.get(&held).copied().unwrap_or_else(|| self.find_peak(&held));
        self.known.insert(held, peak);
        peak
    }

    /// The most tokens of `feature` that they hold at once.
    pub(super) fn peak_tokens(&self, feature: &ResourceName) -> Tokens {
        let others = self.others.iter().enumerate();
        let held = others.filter_map(|(position, it)| Some((position, *it.tokens.get(feature)?)));
        self.find_peak(&held.collect::<Vec<_>>())
    }

    /// What is held rises only as some time begins. Which single times are under way changes only
    /// as one of them begins, and one week from there shows all that the recurring ones add.
    fn find_peak<Held: Copy + Default + Ord + Sum>(&self, held: &[(usize, Held)]) -> Held {
        let held = held.iter().map(|(position, held)| (&self.others[*position].schedule, *held));
        let schedules = held.clone().map(|(schedule, _)| schedule).chain([self.schedule]);
        let first = |schedule: &Schedule| match schedule {
            Schedule::Once(time) => time.start.max(self.now),
            Schedule::Recurring(_) => self.now,
        };
        let anchors: BTreeSet<_> = schedules.clone().map(first).collect();
        let times = anchors.into_iter().flat_map(|anchor| {
            schedules.clone().flat_map(move |schedule| week_of(schedule, anchor, self.zone))
        });
        let moments: BTreeSet<_> = times.map(|time| time.start).collect();
        let is_active = |schedule: &Schedule, at| schedule.active_until(at, self.zone).is_some();
        let total = |at| held.clone().filter(|it| is_active(it.0, at)).map(|it| it.1).sum();
        let own = moments.into_iter().filter(|at| is_active(self.schedule, *at));
        own.map(total).max().unwrap_or_default()
    }
}

/// Whether `windows` are open throughout `schedule`.
pub(super) fn lies_within(
    schedule: &Schedule,
    windows: &Windows,
    now: Timestamp,
    zone: Zone,
) -> bool {
    let first = schedule.times(now, zone).next().map_or(now, |time| time.start);
    week_of(schedule, first, zone).all(|time| {
        let open = windows.next_open(time.start, zone);
        open.is_some_and(|open| open.start == time.start && time.end <= open.end)
    })
}

fn week_of(
    schedule: &Schedule,
    from: Timestamp,
    zone: Zone,
) -> impl Iterator<Item = Range<Timestamp>> {
    schedule.times(from, zone).take_while(move |time| time.start <= from + WEEK)
}
