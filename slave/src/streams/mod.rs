//! Streams between a command and an attempt, which may be on another host.
//!
//! ```text
//! command -> its slave (outgoing) -> the attempt's slave (incoming) -> a console, or a peek
//! ```
//!
//! The slaves check rights and then only pass bytes on. All that must outlive them is at the ends.

pub mod console;
pub mod outgoing;

mod door;
mod incoming;
mod peek;

pub use door::{Door, Listening};
pub use incoming::serve;
pub use peek::{PEEK_VERB, run_peek};
