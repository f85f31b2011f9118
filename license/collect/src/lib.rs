//! Asks licence servers what they have, and takes checkouts away from their holders.
//!
//! [`poll`] and [`remove`] run a program, and block for at most the domain's timeout. The readers
//! of what those programs print are pure.

mod commands;
mod error;
mod flexnet;
mod rlm;
mod run;
mod site;
mod text;

pub use commands::{poll, remove};
pub use error::CollectError;
pub use flexnet::read_lmstat;
pub use rlm::read_rlmstat;
pub use site::read_site_status;
