//! Amounts of memory, slots and other resources.

use std::cmp::Ordering;
use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};

macro_rules! amount {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        ///
        /// Arithmetic saturates, so no figure from a user or a host can overflow it.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $inner);

        impl $name {
            /// None at all.
            pub const ZERO: Self = Self(0);
        }

        impl Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl Sub for $name {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl SubAssign for $name {
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
                amounts.fold(Self::ZERO, Add::add)
            }
        }
    };
}

amount! {
    /// An amount of memory or disk, in bytes.
    Size(u64)
}
amount! {
    /// A number of job slots.
    Slots(u32)
}
amount! {
    /// A number of licences of one feature.
    Tokens(u32)
}

amount! {
    /// An amount of whatever is being counted. See [`Resource::amount`](crate::Resource::amount).
    Amount(u64)
}

/// A float with a total order, so that it can be part of a key.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Number(pub f64);

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl fmt::Display for Slots {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A unit of [`Size`]. Each is 1024 of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum SizeUnit {
    Kilo,
    Mega,
    Giga,
    Tera,
    Peta,
    Exa,
    Zetta,
}

impl SizeUnit {
    /// Every unit, smallest first.
    pub const ALL: [Self; 7] =
        [Self::Kilo, Self::Mega, Self::Giga, Self::Tera, Self::Peta, Self::Exa, Self::Zetta];

    /// Reads `M` or `MB` and the like, in either case.
    pub fn parse(text: &str) -> Option<Self> {
        let upper = text.to_ascii_uppercase();
        let letter = upper.strip_suffix('B').unwrap_or(&upper);
        Self::ALL.into_iter().find(|unit| unit.letter() == letter)
    }

    /// `K`, `M`, `G` and so on.
    pub fn letter(self) -> &'static str {
        ["K", "M", "G", "T", "P", "E", "Z"][self as usize]
    }

    /// The bytes in one of this unit.
    pub fn bytes(self) -> f64 {
        (1_u128 << (10 * (self as u32 + 1))) as f64
    }
}

impl Size {
    /// `count` of `unit`, to the next whole byte.
    pub fn of(count: f64, unit: SizeUnit) -> Self {
        Self((count * unit.bytes()).ceil() as u64)
    }

    /// Reads a number with an optional unit, such as `50.5` or `4GB`. A bare number is in `unit`.
    pub fn parse(text: &str, unit: SizeUnit) -> Option<Self> {
        let (number, suffix) = split_suffix(text);
        let unit = match suffix {
            "" => unit,
            _ => SizeUnit::parse(suffix)?,
        };
        Some(Self::of(decimal(number)?, unit))
    }

    /// Reads a limit, which LSF rounds up to a whole number of `unit`.
    pub fn parse_limit(text: &str, unit: SizeUnit) -> Option<Self> {
        Some(Self::of(Self::parse(text, unit)?.count(unit).ceil(), unit))
    }

    /// How many of `unit` this is.
    pub fn count(self, unit: SizeUnit) -> f64 {
        self.0 as f64 / unit.bytes()
    }
}

impl Amount {
    /// This much for each of `slots`.
    #[must_use]
    pub fn times(self, slots: Slots) -> Self {
        Self(self.0.saturating_mul(slots.0.into()))
    }
}

impl From<Slots> for Amount {
    fn from(slots: Slots) -> Self {
        Self(slots.0.into())
    }
}

/// Parts `4.5GB` into `4.5` and `GB`.
pub(crate) fn split_suffix(text: &str) -> (&str, &str) {
    let suffix = text.find(|letter: char| letter.is_ascii_alphabetic());
    text.split_at(suffix.unwrap_or(text.len()))
}

/// Reads digits with an optional fraction: no sign, exponent or `inf`.
pub fn decimal(text: &str) -> Option<f64> {
    let plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
    let number: f64 = text.parse().ok()?;
    (plain && number.is_finite()).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::SizeUnit::{Giga, Kilo, Mega};
    use super::*;

    #[test]
    fn limits_round_up_and_reservations_keep_fractions() {
        assert_eq!(Size::parse_limit("500MB", Giga), Some(Size(1 << 30)));
        assert_eq!(Size::parse("512MB", Giga), Some(Size(1 << 29)));
        assert_eq!(Size::parse("0.5", Mega), Some(Size(1 << 19)));
        assert_eq!(Size::parse("10g", Kilo), Some(Size(10 << 30)));
        assert_eq!(Size::parse("9Z", Kilo), Some(Size(u64::MAX)));
        for bad in ["", "G", "-1", "1X", "1B", "1e3", "1.2.3"] {
            assert_eq!(Size::parse(bad, Mega), None, "{bad}");
        }
    }
}
