//! Which cluster runs a job, and the books that keep it from running twice.
//!
//! A cluster numbers the elements that it hands to a peer. The peer logs the highest number that it
//! has heard of, and takes an element only with a higher one. So whatever becomes of the messages,
//! a hand-off that the peer has passed and does not hold is refused for good, at no cost in space.
//! The origin runs an element again only when the peer has said that, or has ended it.
//!
//! Tokens go the same way: a [`Loan`] shrinks only when its holder has confirmed that it has.

mod books;
mod broker;
mod loan;

pub use books::{Guest, Incoming, Outgoing, Standing};
pub use broker::{Backlog, Bid, Prospect, allot};
pub use loan::Loan;
