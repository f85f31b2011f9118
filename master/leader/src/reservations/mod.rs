//! Makes and changes advance reservations, or refuses to.

mod extent;
mod overlap;
pub(crate) mod shortage;
mod terms;
mod tokens;
pub(crate) mod views;

use std::collections::BTreeMap;

use muster_messages::reservation_request::Action;
use muster_messages::{NewReservation, ReservationRequest};
use muster_model::{
    ClusterConfig, HostFacts, HostName, JobId, List, Pattern, Reservation, ReservationName,
    ReservationRight, ReservationUse, Slots, Timestamp, UserName,
};
use muster_scheduler::Survey;
use muster_state::{Act, State};

use crate::names::Names;
use crate::rights::{Caller, PERMISSION_DENIED};

/// The most reservations at once, and of those the most that one ordinary user has made.
const MOST_RESERVATIONS: usize = 1000;
const MOST_OF_ONE_USER: usize = 100;

const NAME_BYTES: usize = 128;

/// One request, and all that it is judged by.
pub(crate) struct Booking<'a> {
    pub(crate) state: &'a State,
    pub(crate) config: &'a ClusterConfig,
    pub(crate) survey: Survey<'a>,
    pub(crate) now: Timestamp,
    pub(crate) caller: &'a Caller,
}

/// The reservation of this name, unless it is over.
pub(crate) fn find<'a>(
    state: &'a State,
    name: &str,
    now: Timestamp,
) -> Result<&'a Reservation, String> {
    let found = current(state, now).find(|reservation| reservation.name.as_str() == name);
    found.ok_or_else(|| format!("{name}: No such reservation"))
}

/// Those that are not over.
pub(crate) fn current(state: &State, now: Timestamp) -> impl Iterator<Item = &Reservation> {
    let zone = state.config().map(|config| config.zone).unwrap_or_default();
    let all = state.administration().reservations().values().map(AsRef::as_ref);
    all.filter(move |it: &&Reservation| it.schedule.times(now, zone).next().is_some())
}

fn slots_of(state: &State, config: &ClusterConfig, host: &HostName) -> Slots {
    let unknown = HostFacts::default();
    let facts = state.hosts().life(host).map_or(&unknown, |life| &life.facts);
    config.hosts.slots(host, facts)
}

impl<'a> Booking<'a> {
    /// The act, and the reservation that it is about.
    pub(crate) fn decide(
        &self,
        ReservationRequest { name, action }: ReservationRequest,
    ) -> Result<(Act, ReservationName), String> {
        let changed = match action.ok_or("The master does not know this kind of request")? {
            Action::Add(asked) => {
                let made = self.add(&name, asked)?;
                return Ok((Act::Reserve(made.clone().into()), made.name));
            }
            Action::Delete(_) => {
                let name = self.own(&name)?.name;
                return Ok((Act::Cancel(name.clone()), name));
            }
            Action::Modify(terms) => self.check(self.amend(self.own(&name)?, terms)?)?,
            Action::AddHosts(extent) => self.extend(self.own(&name)?, &extent)?,
            Action::RemoveHosts(extent) => self.shrink(self.own(&name)?, &extent)?,
        };
        Ok((Act::Amend(changed.clone().into()), changed.name))
    }

    fn add(&self, name: &str, asked: NewReservation) -> Result<Reservation, String> {
        self.check_count()?;
        let terms = asked.terms.unwrap_or_default();
        let users = self.users(&terms)?;
        if users.is_some() == asked.is_system {
            return Err("A reservation is either for users or for the system".into());
        }
        let empty = Reservation {
            name: self.name(name, users.as_ref())?,
            description: terms::description(&terms)?.unwrap_or_default(),
            creator: self.caller.user.clone(),
            users,
            hosts: BTreeMap::new(),
            tokens: BTreeMap::new(),
            schedule: self.schedule(None, &terms)?,
            is_open: asked.is_open,
            suspends: terms.suspends.unwrap_or(true),
        };
        self.extend(empty, &asked.extent.unwrap_or_default())
    }

    fn check_count(&self) -> Result<(), String> {
        let all = self.state.administration().reservations();
        let own = all.values().filter(|it| it.creator == self.caller.user);
        if all.len() >= MOST_RESERVATIONS {
            Err(format!("The cluster holds its limit of {MOST_RESERVATIONS} reservations"))
        } else if !self.caller.administers(self.config) && own.count() >= MOST_OF_ONE_USER {
            Err(format!("One user may make at most {MOST_OF_ONE_USER} reservations"))
        } else {
            Ok(())
        }
    }

    /// A name that is given has no `#`, so it never takes one that would be made.
    fn name(&self, given: &str, users: Option<&List<UserName>>) -> Result<ReservationName, String> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let malformed =
            || format!("A reservation's name is up to {NAME_BYTES} letters, digits, '_' and '-'");
        let name = if given.is_empty() {
            let owner = users.map_or("system", first_word);
            format!(
                "{}#{}",
                &owner[..owner.floor_char_boundary(NAME_BYTES)],
                self.state.reservations_made()
            )
        } else if given.len() > NAME_BYTES || !given.bytes().all(is_allowed) {
            return Err(malformed());
        } else if self.state.administration().reservations().contains_key(given) {
            return Err(format!("{given}: A reservation of this name exists"));
        } else if let Some(job) = self.job_naming(given) {
            return Err(format!("{given}: Job <{job}> names an earlier reservation of this name"));
        } else {
            given.into()
        };
        name.parse().map_err(|_| malformed())
    }

    /// Such a job was let into another reservation, and must not inherit this one.
    fn job_naming(&self, name: &str) -> Option<JobId> {
        let mut unfinished = self.state.jobs().from(JobId(0)).filter(|job| !job.is_finished());
        let names_it = |used: &ReservationUse| used.name.as_str() == name;
        Some(unfinished.find(|job| job.spec.reservation.as_ref().is_some_and(names_it))?.id)
    }

    /// A copy of a reservation that the caller may change.
    fn own(&self, name: &str) -> Result<Reservation, String> {
        let found = find(self.state, name, self.now)?;
        let is_own = found.creator == self.caller.user || self.caller.administers(self.config);
        is_own.then(|| found.clone()).ok_or_else(|| format!("{name}: {PERMISSION_DENIED}"))
    }

    /// Says on which hosts the caller may hold `reservation`, or refuses if on none.
    fn rights(
        &self,
        reservation: &Reservation,
    ) -> Result<impl Fn(&HostName) -> bool + use<'a>, String> {
        let (config, user) = (self.config, &self.caller.user);
        let is_for_caller = reservation.users == Some(List::only([user.clone()]));
        let applies = |right: &&ReservationRight| {
            is_for_caller
                && config.lists_user(&right.users, user)
                && overlap::lies_within(
                    &reservation.schedule,
                    &right.windows,
                    self.now,
                    config.zone,
                )
        };
        let rights: Vec<_> = config.reservation_rights.iter().filter(applies).collect();
        let administers = self.caller.administers(config);
        if rights.is_empty() && !administers {
            return Err(PERMISSION_DENIED.into());
        }
        Ok(move |host: &HostName| {
            administers || rights.iter().any(|right| config.lists_host(&right.hosts, host))
        })
    }

    fn names(&self) -> Names<'a> {
        Names { config: self.config, hosts: self.state.hosts() }
    }
}

fn first_word(users: &List<UserName>) -> &str {
    match users.items.first().map(|item| &item.pattern) {
        Some(Pattern::Names(names)) => names.first().map_or("all", UserName::as_str),
        Some(Pattern::Group(group)) => group.as_str(),
        _ => "all",
    }
}
