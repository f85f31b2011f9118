//! The tokens of one pool that its keeper lets one peer have.

use muster_model::Tokens;
use serde::{Deserialize, Serialize};

/// Both ends log it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Loan {
    /// Counts the changes to `tokens`.
    pub serial: u64,
    /// The peer starts nothing that would take it past this.
    pub tokens: Tokens,
    /// The most that it may be holding, for all that the keeper knows. Nobody else can have them.
    pub bound: Tokens,
}

impl Loan {
    /// The loan once its holder has said that it `holds` so many under the terms of `serial`, and is
    /// then given `tokens`. `None` if those terms are not the latest, since it may yet act on later ones.
    pub fn revised(self, serial: u64, holds: Tokens, tokens: Tokens) -> Option<Self> {
        (serial == self.serial).then(|| Self {
            serial: serial + u64::from(tokens != self.tokens),
            bound: self.tokens.max(holds).max(tokens),
            tokens,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shrinks_only_as_far_as_its_holder_has_confirmed() {
        let revise =
            |loan: Loan, serial, holds, tokens| loan.revised(serial, Tokens(holds), Tokens(tokens));
        let lent = revise(Loan::default(), 0, 0, 5).unwrap();
        let cut = revise(lent, 1, 2, 1).unwrap();
        assert_eq!((cut.tokens, cut.bound), (Tokens(1), Tokens(5)));
        assert_eq!(revise(cut, 1, 0, 1), None);
        assert_eq!(revise(cut, 2, 3, 1).unwrap().bound, Tokens(3));
        assert_eq!(revise(cut, 2, 0, 1).unwrap().bound, Tokens(1));
    }
}
