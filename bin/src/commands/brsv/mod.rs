//! The commands of advance reservations.

mod change;
mod list;

pub(super) use self::change::{BRSVADD, BRSVDEL, BRSVMOD};
pub(super) use self::list::BRSVS;
