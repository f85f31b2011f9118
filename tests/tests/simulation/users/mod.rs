//! The people who give commands: what they want, and how their commands reach the leader.

mod client;
mod errand;
mod work;

pub use client::Client;
pub use errand::{Errand, Verb};
pub use work::{Feature, REQUEUE_CODE, Tag, Work};
