//! What the keywords mean: records in, the model out.

pub mod hosts;
pub mod parameters;
pub mod queues;
pub mod slots;
pub mod users;
