//! A daemon's metrics and health, over plain HTTP.
//!
//! A daemon keeps no registry. It fills a [`Sheet`] when it is asked, so a figure that it no longer
//! knows, as after it has ceased to lead, is not served.

mod disk;
mod endpoint;
mod sheet;

pub use disk::Room;
pub use endpoint::{Endpoint, TARGET_FILE};
pub use sheet::{Series, Sheet};
