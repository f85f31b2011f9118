//! Ties checkouts to attempts: by process id where that is known, and else by user and host.

use std::collections::BTreeMap;

use muster_model::{Elapsed, ElementId, HostName, Recall, ResourceName, Tokens, UserName};

use crate::Sighting;

/// An attempt to which checkouts may belong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspect {
    /// Which.
    pub element: ElementId,
    /// Whose.
    pub user: UserName,
    /// The first host first.
    pub hosts: Vec<HostName>,
    /// When it was dispatched.
    pub started: Elapsed,
    /// Its processes on the first host.
    pub pids: Vec<u32>,
    /// When those were listed, if they were and the list is whole.
    pub sampled: Option<Elapsed>,
    /// What its `rusage` asks for.
    pub declared: BTreeMap<ResourceName, Tokens>,
    /// Whether it is suspended or stopped.
    pub is_paused: bool,
    /// Set while its tokens are recalled.
    pub recall: Option<Recall>,
    /// Whether it has ended since the poll began.
    pub has_ended: bool,
}

/// What ties a checkout to its attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// User and host, which another attempt that wants the feature has too.
    Guess,
    /// User and host, and no other attempt could then have made it.
    Alone,
    /// The process is the attempt's.
    Process,
}

/// The better reason to tie a checkout to an attempt comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// It is recalled, and was never seen with all that it declared. If its checkout were taken for
    /// a neighbour's, the end of its promise would free a token that it has kept.
    MayHaveKept,
    /// It runs and has less than at the last poll. So if a licence has come back, it is taken to
    /// be that of an attempt that was stopped for it.
    HadMore,
    HadMoreAndIsPaused,
    Promised,
    /// It has ended or stopped, and may have checked out just before.
    Lapsed,
    Overdraft,
    Undeclared,
}

/// The suspects by user and host, and what is tied to each so far.
pub(crate) struct Matching<'a> {
    feature: &'a ResourceName,
    by_place: BTreeMap<(&'a str, &'a HostName), Vec<&'a Suspect>>,
    /// What each had at the last poll. `None` if this is the first.
    before: Option<&'a BTreeMap<ElementId, Tokens>>,
    tied: BTreeMap<ElementId, Tokens>,
    /// When the latest checkout that each has only on a guess was first seen.
    guessed: BTreeMap<ElementId, Elapsed>,
}

impl Suspect {
    pub(crate) fn declared(&self, feature: &ResourceName) -> Tokens {
        self.declared.get(feature).copied().unwrap_or_default()
    }

    fn has_process(&self, host: &HostName, pid: u32) -> bool {
        self.hosts.first() == Some(host) && self.pids.contains(&pid)
    }

    /// Whether its processes were listed after a checkout on `host` had been `seen`.
    fn would_show(&self, host: &HostName, seen: Elapsed) -> bool {
        self.hosts.first() == Some(host) && self.sampled.is_some_and(|sampled| sampled > seen)
    }
}

impl<'a> Matching<'a> {
    pub(crate) fn new(
        feature: &'a ResourceName,
        suspects: impl Iterator<Item = &'a Suspect>,
        before: Option<&'a BTreeMap<ElementId, Tokens>>,
    ) -> Self {
        let mut by_place = BTreeMap::<_, Vec<_>>::new();
        for suspect in suspects {
            for host in &suspect.hosts {
                by_place.entry((suspect.user.as_str(), host)).or_default().push(suspect);
            }
        }
        Self { feature, by_place, before, tied: BTreeMap::new(), guessed: BTreeMap::new() }
    }

    /// Gives each sighting its holder, if it has one. It comes with that of the last poll.
    pub(crate) fn tie(mut self, sightings: &mut [Sighting]) -> BTreeMap<ElementId, Tokens> {
        let mut open: Vec<_> = sightings.iter_mut().collect();
        open.sort_by_key(|sighting| sighting.since);
        for find in [Self::by_process, Self::as_before, Self::by_place] {
            open.retain_mut(|sighting| {
                let Some((element, evidence)) = find(&self, sighting) else { return true };
                *self.tied.entry(element).or_default() += sighting.checkout.tokens;
                if evidence == Evidence::Guess {
                    let latest = self.guessed.entry(element).or_default();
                    *latest = sighting.since.max(*latest);
                }
                sighting.holder = Some((element, evidence));
                false
            });
        }
        open.into_iter().for_each(|sighting| sighting.holder = None);
        self.tied
    }

    fn by_process(&self, sighting: &Sighting) -> Option<(ElementId, Evidence)> {
        let (host, pid) = (sighting.host.as_ref()?, sighting.checkout.pid?);
        let is_known = |it: &Suspect| sighting.holder == Some((it.element, Evidence::Process));
        let mut suspects = self.suspects(sighting);
        let holder = suspects.find(|it| it.has_process(host, pid) || is_known(it))?;
        Some((holder.element, Evidence::Process))
    }

    fn as_before(&self, sighting: &Sighting) -> Option<(ElementId, Evidence)> {
        let (element, evidence) = sighting.holder?;
        let holder = self.presumable(sighting).find(|it| it.element == element)?;
        let is_doubted = holder.is_paused
            || holder.has_ended
            || self.presumable(sighting).any(|it| self.may_have_kept(it, sighting));
        (evidence == Evidence::Alone || !is_doubted).then_some((element, evidence))
    }

    fn by_place(&self, sighting: &Sighting) -> Option<(ElementId, Evidence)> {
        let tokens = sighting.checkout.tokens;
        let reasons = self.presumable(sighting).map(|it| (self.reason(it, sighting), it));
        // A process that is not listed yet may fill a promise, but is charged to nobody on a guess.
        let is_fair = |reason| reason < Reason::Overdraft || sighting.checkout.pid.is_none();
        let bids: Vec<_> = reasons.filter(|(reason, _)| is_fair(*reason)).collect();
        let &(best, holder) = bids.iter().min_by_key(|(reason, it)| {
            (*reason, self.unfilled(it) != tokens, it.started, it.element)
        })?;
        let rivals = bids.iter().filter(|(reason, _)| *reason <= best.max(Reason::Lapsed)).count();
        // What a neighbour was given on a guess may be the holder's, and this the neighbour's.
        let could_swap = self.presumable(sighting).any(|other| {
            other.element != holder.element
                && self.guessed.get(&other.element).is_some_and(|seen| holder.started < *seen)
        });
        let is_alone = rivals == 1 && best <= Reason::Lapsed && !could_swap;
        Some((holder.element, if is_alone { Evidence::Alone } else { Evidence::Guess }))
    }

    /// Those of its user and host that had started when it was first seen.
    fn suspects<'s>(&'s self, sighting: &'s Sighting) -> impl Iterator<Item = &'a Suspect> + 's {
        let place = sighting.host.as_ref().map(|host| (sighting.checkout.user.as_str(), host));
        let by_place: &'s BTreeMap<(&'s str, &'s HostName), Vec<&'a Suspect>> = &self.by_place;
        let found = place.and_then(|place| by_place.get(&place)).into_iter().flatten();
        found.copied().filter(|suspect| suspect.started < sighting.since)
    }

    /// Those of them that its process id does not speak against.
    fn presumable<'s>(&'s self, sighting: &'s Sighting) -> impl Iterator<Item = &'a Suspect> + 's {
        self.suspects(sighting).filter(|suspect| match (sighting.checkout.pid, &sighting.host) {
            // A checkout of any age fills no promise. But a victim's is ending, and it may have kept it.
            (Some(_), Some(host)) => {
                (sighting.is_dated || suspect.recall.is_some())
                    && !suspect.would_show(host, sighting.since)
            }
            _ => true,
        })
    }

    fn may_have_kept(&self, suspect: &Suspect, sighting: &Sighting) -> bool {
        suspect.recall.is_some_and(|recall| !recall.is_released)
            && sighting.checkout.pid.is_none()
            && self.had(suspect).max(self.tied_to(suspect)) < suspect.declared(self.feature)
    }

    fn reason(&self, suspect: &Suspect, sighting: &Sighting) -> Reason {
        let had_more = self.had(suspect) > self.tied_to(suspect);
        let is_promised = self.unfilled(suspect) > Tokens::ZERO;
        match (suspect.has_ended, suspect.is_paused) {
            _ if self.may_have_kept(suspect, sighting) => Reason::MayHaveKept,
            (true, _) if had_more || is_promised => Reason::Lapsed,
            (false, false) if had_more => Reason::HadMore,
            (false, true) if had_more => Reason::HadMoreAndIsPaused,
            // A stopped program checks nothing out, but the first poll cannot tell when it did.
            (false, is_paused) if is_promised && (!is_paused || self.before.is_none()) => {
                Reason::Promised
            }
            (false, true) if is_promised => Reason::Lapsed,
            _ if suspect.declared(self.feature) > Tokens::ZERO => Reason::Overdraft,
            _ => Reason::Undeclared,
        }
    }

    /// At the last poll.
    fn had(&self, suspect: &Suspect) -> Tokens {
        self.before.and_then(|it| it.get(&suspect.element)).copied().unwrap_or_default()
    }

    fn tied_to(&self, suspect: &Suspect) -> Tokens {
        self.tied.get(&suspect.element).copied().unwrap_or_default()
    }

    fn unfilled(&self, suspect: &Suspect) -> Tokens {
        suspect.declared(self.feature) - self.tied_to(suspect)
    }
}
