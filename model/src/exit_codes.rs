//! Lists of exit codes, such as `all ~1 EXCLUDE(9)`.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::scanner::Scanner;

/// The argument of `bsub -Q`, `REQUEUE_EXIT_VALUES` or `SUCCESS_EXIT_VALUES`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExitCodes {
    /// The codes on the list.
    pub listed: BTreeSet<u8>,
    /// Those of them that stood in `EXCLUDE()`, after which a job avoids the host.
    pub exclusive: BTreeSet<u8>,
}

/// Text that is no such list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Bad exit values: each is 0 to 255, ~code, all or EXCLUDE(codes)")]
pub struct ExitCodesError;

impl ExitCodes {
    /// Whether `code` is on the list.
    pub fn contains(&self, code: u32) -> bool {
        u8::try_from(code).is_ok_and(|code| self.listed.contains(&code))
    }

    /// Whether `code` stood in `EXCLUDE()`.
    pub fn excludes_host(&self, code: u32) -> bool {
        u8::try_from(code).is_ok_and(|code| self.exclusive.contains(&code))
    }
}

impl FromStr for ExitCodes {
    type Err = ExitCodesError;

    fn from_str(text: &str) -> Result<Self, ExitCodesError> {
        let mut scanner = Scanner::new(text);
        let (mut codes, mut spared) = (Self::default(), BTreeSet::new());
        let mut is_exclusive = false;
        loop {
            if !is_exclusive && (scanner.take("EXCLUDE") || scanner.take("exclude")) {
                is_exclusive = scanner.take("(").then_some(true).ok_or(ExitCodesError)?;
            }
            let is_spared = scanner.take("~");
            let named = named_codes(&mut scanner)?;
            (if is_spared { &mut spared } else { &mut codes.listed }).extend(named.clone());
            codes.exclusive.extend(named.filter(|_| is_exclusive && !is_spared));
            is_exclusive = is_exclusive && !scanner.take(")");
            if !is_exclusive && scanner.rest().is_empty() {
                break;
            }
        }
        Ok(Self { listed: &codes.listed - &spared, exclusive: &codes.exclusive - &spared })
    }
}

fn named_codes(scanner: &mut Scanner) -> Result<std::ops::RangeInclusive<u8>, ExitCodesError> {
    match scanner.word(|letter| letter.is_ascii_alphanumeric()).ok_or(ExitCodesError)? {
        "all" => Ok(0..=u8::MAX),
        number => number.parse().map(|code| code..=code).or(Err(ExitCodesError)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read() {
        let codes: ExitCodes = " 99 EXCLUDE( 7 8 )100 ".parse().unwrap();
        assert_eq!((codes.listed, codes.exclusive), ([7, 8, 99, 100].into(), [7, 8].into()));
        let codes: ExitCodes = "~1 all ~0 EXCLUDE(9)".parse().unwrap();
        assert_eq!(
            [0, 1, 2, 255, 256].map(|it| codes.contains(it)),
            [false, false, true, true, false]
        );
        assert!(codes.excludes_host(9) && !codes.excludes_host(2));
        for bad in ["", "256", "-1", "x", "EXCLUDE(1", "EXCLUDE 1", "EXCLUDE()", "1)", "~"] {
            assert_eq!(bad.parse::<ExitCodes>(), Err(ExitCodesError), "{bad}");
        }
    }
}
