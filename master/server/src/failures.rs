//! Tells apart the failures after which a master waits, and those after which it must be replaced.

use anyhow::{Error, anyhow};
use muster_state::store::FormatError;

pub(crate) fn is_out_of_room(error: &Error) -> bool {
    of_replication(error).is_some_and(muster_replication::Error::is_out_of_room)
}

/// Adds what to do, if the store is damaged.
pub(crate) fn with_remedy(error: Error) -> Error {
    let is_format = |cause: &(dyn std::error::Error + 'static)| {
        matches!(
            cause.downcast_ref(),
            Some(FormatError::Unreadable(_) | FormatError::Inconsistent(_))
        )
    };
    let is_damage = of_replication(&error).is_some_and(muster_replication::Error::is_damage);
    if !is_damage && !error.chain().any(is_format) {
        return error;
    }
    anyhow!(
        "{error:#}\nThis master must not run on this data. If the others have a majority, \
         \"muster master replace ID\" puts a fresh one in its place. If not, \"muster recover\" goes \
         on from a store that is sound, and \"muster restore FILE\" from a backup."
    )
}

fn of_replication(error: &Error) -> Option<&muster_replication::Error> {
    error.chain().find_map(|cause| cause.downcast_ref())
}
