//! Which licence tokens a reservation has.

use std::collections::BTreeMap;

use muster_messages::Extent;
use muster_model::requirement::{Allotment, Expression, Part, Requirement, Subject};
use muster_model::{Reservation, ResourceName, Tokens};

use super::Booking;
use crate::rights::PERMISSION_DENIED;

/// What the `-R` of an [`Extent`] comes to.
pub(super) struct Wish {
    pub(super) select: Option<Expression>,
    tokens: BTreeMap<ResourceName, Tokens>,
    /// Not if tokens are all that is named.
    pub(super) is_for_slots: bool,
}

impl Wish {
    pub(super) fn taken_from(&self, mut reservation: Reservation) -> Result<Reservation, String> {
        for (feature, tokens) in &self.tokens {
            let own = reservation.tokens.entry(feature.clone()).or_default();
            if *own < *tokens {
                return Err(format!("{feature}: The reservation has only {own} token(s)"));
            }
            *own -= *tokens;
        }
        reservation.tokens.retain(|_, tokens| *tokens > Tokens::ZERO);
        Ok(reservation)
    }
}

impl Booking<'_> {
    pub(super) fn wish(&self, extent: &Extent) -> Result<Wish, String> {
        let (select, tokens) = match &extent.requirement {
            None => (None, BTreeMap::new()),
            Some(text) => match Expression::parse(text, Subject::Host, self.config) {
                Ok(select) => (Some(select), BTreeMap::new()),
                Err(_) => {
                    let Part { select, allotments, .. } = self.only_part(text)?;
                    let tokens = allotments.iter().map(|allotment| self.tokens_of(allotment));
                    let select = (!select.is_empty()).then_some(Expression::All(select));
                    (select, tokens.collect::<Result<_, _>>()?)
                }
            },
        };
        let names_slots = extent.count.is_some() || extent.hosts.is_some() || extent.counts_hosts;
        let is_for_slots = names_slots || select.is_some() || tokens.is_empty();
        Ok(Wish { select, tokens, is_for_slots })
    }

    pub(super) fn book_tokens(
        &self,
        mut reservation: Reservation,
        wish: &Wish,
    ) -> Result<Reservation, String> {
        for (feature, tokens) in &wish.tokens {
            self.check_right_to_tokens()?;
            let own = reservation.tokens.get(feature).copied().unwrap_or_default();
            let others = self.rivals(&reservation).peak_tokens(feature);
            let free = self.bookable(feature)? - others - own;
            if *tokens > free {
                return Err(format!(
                    "{feature}: Only {free} token(s) can be reserved at those times"
                ));
            }
            reservation.tokens.insert(feature.clone(), own + *tokens);
        }
        Ok(reservation)
    }

    pub(super) fn check_tokens(&self, reservation: &Reservation) -> Result<(), String> {
        for (feature, tokens) in &reservation.tokens {
            self.check_right_to_tokens()?;
            // A pool that has shrunk under it alone is no reason to refuse a change.
            let others = self.rivals(reservation).peak_tokens(feature);
            if others > Tokens::ZERO && *tokens > self.bookable(feature)? - others {
                return Err(format!(
                    "{feature}: Other reservations hold too many of its tokens at those times"
                ));
            }
        }
        Ok(())
    }

    /// A `ResourceReservation` section speaks only of hosts.
    fn check_right_to_tokens(&self) -> Result<(), String> {
        let refusal = || format!("{PERMISSION_DENIED}: only administrators may reserve tokens");
        self.caller.administers(self.config).then_some(()).ok_or_else(refusal)
    }

    /// What the cluster may have of the first pool. Use outside it comes and goes, and so is ignored.
    fn bookable(&self, feature: &ResourceName) -> Result<Tokens, String> {
        let Some((_, pool)) = self.config.licences.pools_of(feature).next() else {
            return Ok(Tokens::ZERO);
        };
        match self.survey.supply(pool) {
            supply if pool.is_served() && supply.as_of.is_none() => {
                Err(format!("{feature}: No licence server has said yet how many there are"))
            }
            supply => Ok(pool.portion.of(supply.issued)),
        }
    }

    fn only_part(&self, text: &str) -> Result<Part, String> {
        let refusal = |cause: &str| format!("{cause}. Only select and rusage sections count here");
        let parsed = Requirement::parse(&[text.into()], self.config);
        let parsed = parsed.map_err(|error| refusal(&error.to_string()))?;
        let Part { select, allotments, .. } = parsed.parts().next().cloned().unwrap_or_default();
        let part = Part { select, allotments, ..Part::default() };
        if parsed.alternatives.len() > 1 {
            Err("A reservation has no alternatives".into())
        } else if parsed.alternatives != [part.clone().into()] || part.allotments.is_empty() {
            Err(refusal("Bad resource requirement syntax"))
        } else {
            Ok(part)
        }
    }

    fn tokens_of(&self, allotment: &Allotment) -> Result<(ResourceName, Tokens), String> {
        let resource = &allotment.resource;
        let feature = self.config.licences.feature(resource);
        let feature = feature.ok_or_else(|| format!("{resource}: No such licence feature"))?;
        match (&allotment.phases[..], Tokens::of(resource, allotment.peak())) {
            ([phase], tokens @ Tokens(1..)) if phase.duration.is_none() => {
                Ok((feature.clone(), tokens))
            }
            _ => Err(format!("{feature}: A reservation needs one count above 0, and no duration")),
        }
    }
}
