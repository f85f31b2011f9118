//! Counts licence tokens, divides them, and picks victims.
//!
//! There are two views of a licence, and they disagree: what jobs were promised, and what its
//! server showed at the last poll. The [`Ledger`] ties each checkout to its job, so that a job
//! holds the greater of its promise and its checkouts, and nothing is counted twice. What is tied
//! to no job is *outside*, and shrinks the [`Supply`].
//!
//! A [`Division`] says whose turn it is when tokens are scarce, and who must give some back. A
//! [`Sharing`] does the same among clusters, and gives each its [`Quota`].

mod accounts;
mod count;
mod division;
mod ledger;
mod matching;
mod quota;
mod sharing;
mod status;
mod victims;

#[cfg(test)]
mod tests;

pub use accounts::{AccountId, Accounts};
pub use count::Sighting;
pub use division::{Division, Standing};
pub use ledger::{Health, Ledger, Poll, Supply};
pub use matching::{Evidence, Suspect};
pub use quota::Quota;
pub use sharing::{Party, Portion, Sharing};
pub use status::{Checkout, Handle, Licence, Server, Status, UNCOUNTED};
pub use victims::Borrower;
