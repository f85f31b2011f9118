//! State in, plan out.
//!
//! A pass has four stages, and each has a module. `order` says who is next, `admit` whether it may
//! run now, and `place` where. What cannot be placed is passed over, together with the rest of its
//! bucket, in `pass`: that is the only way of making room so far.
//!
//! All that the [`Scheduler`] keeps is derived from the state and the hosts' load.

mod admit;
mod buckets;
mod farm;
mod order;
mod pass;
mod place;
mod reason;
mod scheduler;

#[cfg(test)]
mod tests;

pub use farm::Loads;
pub use pass::Budget;
pub use reason::{Obstacle, Reason};
pub use scheduler::Scheduler;
