//! Counts licence tokens, divides them, and picks victims.

mod status;

pub use status::{Checkout, Handle, Licence, Server, Status, UNCOUNTED};
