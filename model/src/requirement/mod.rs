//! LSF's resource requirement language: the argument of `-R`.

mod expression;
mod sections;
mod select;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use expression::{Comparison, Expression, HostValues, Number, Operator, Resource};

use crate::{Size, SizeUnit, Slots, bounds};

/// One or more `-R` strings, merged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirement {
    /// `select[...]`.
    pub select: Option<Expression>,
    /// `rusage[mem=...]`.
    pub memory: Option<Reservation>,
    /// `span[...]`.
    pub span: Option<Span>,
}

/// An amount to set aside for a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reservation {
    /// How much.
    pub size: Size,
    /// For each what.
    pub per: Per,
}

/// What a [`Reservation`] is multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Per {
    /// Once, on the first host.
    Job,
    /// Once on each host.
    Host,
    /// Once for each slot.
    Task,
}

/// How a job's slots may be spread over hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Span {
    /// In any way.
    Any,
    /// `hosts=1`.
    OneHost,
    /// `ptile=N`: exactly this many on each host, though the last may have fewer.
    Tile(Slots),
}

/// What a requirement means where it does not say.
#[derive(Clone, Copy, Debug)]
pub struct Defaults<'a> {
    /// The unit of a bare size.
    pub unit: SizeUnit,
    /// What a reservation is multiplied by.
    pub per: Per,
    /// The type of the submitter's host, for `type == local`.
    pub local_type: &'a str,
}

/// Why a requirement cannot be used, in LSF's words where LSF has them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequirementError {
    /// A bracket is not closed, or text stands outside every section.
    #[error("Bad resource requirement syntax")]
    Syntax,
    /// One string has this section twice.
    #[error("Error near \"{0}\" : duplicate section")]
    Duplicate(&'static str),
    /// The section of this name is malformed.
    #[error("Error in {0} section")]
    Section(&'static str),
    /// `rusage` names this resource, which the cluster does not have.
    #[error("Error in rusage section: Unknown resource <{0}>")]
    UnknownReservation(String),
    /// An operand is missing before this text.
    #[error("Error in select section: Expected number, string, name, or \"(\" but found {0}")]
    ExpectedOperand(String),
    /// The select section goes wrong in the way described.
    #[error("Error in select section: {0}")]
    Select(String),
    /// This string has a lone `&` or `|`.
    #[error("Error with <{0}>: '{1}' cannot be used in the resource requirement section")]
    LoneOperator(String, char),
    /// It is LSF's language, but Muster cannot honour this part of it.
    #[error("{0}: Not supported by Muster in a resource requirement")]
    Unsupported(String),
    /// It passes [`bounds::NESTING`].
    #[error("Resource requirement is nested more than {} deep", bounds::NESTING)]
    TooDeep,
    /// It passes [`Requirement::LONGEST`].
    #[error("Resource requirement is longer than {} characters", Requirement::LONGEST)]
    TooLong,
}

impl Requirement {
    /// The most text in all of one job's `-R` strings.
    pub const LONGEST: usize = 64 << 10;

    /// Reads and merges `strings`: all selects must hold, and a later `rusage` or `span` wins.
    pub fn parse(strings: &[String], defaults: Defaults) -> Result<Self, RequirementError> {
        if strings.iter().map(String::len).sum::<usize>() > Self::LONGEST {
            return Err(RequirementError::TooLong);
        }
        let mut merged = Self::default();
        let mut selects = Vec::new();
        for string in strings {
            let next = sections::parse(string, defaults)?;
            selects.extend(next.select);
            merged.memory = next.memory.or(merged.memory);
            merged.span = next.span.or(merged.span);
        }
        merged.select = match selects.len() {
            0 | 1 => selects.pop(),
            _ => Some(Expression::All(selects)),
        };
        Ok(merged)
    }
}

impl Reservation {
    /// What it sets aside on a host where the job has `slots`.
    pub fn on_host(self, slots: Slots, is_first_host: bool) -> Size {
        match self.per {
            Per::Job if !is_first_host => Size::ZERO,
            Per::Job | Per::Host => self.size,
            Per::Task => self.size.times(slots),
        }
    }
}
