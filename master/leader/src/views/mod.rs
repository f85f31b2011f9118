//! What commands are shown of queues, hosts and policies.

pub(crate) mod hosts;
pub(crate) mod queues;
