//! The host daemon: bookkeeping, load, launch and containment.

pub mod bookkeeping;
