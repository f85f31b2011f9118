//! Tests on real clusters. They share one binary, since each would take long to link.

mod administration;
mod admission;
mod arrays;
mod bad_input;
mod bjobs;
mod bsub;
mod bytes;
mod catch_up;
mod certificates;
mod configuration;
mod control;
mod dask;
mod dependencies;
mod failover;
mod limits;
mod local;
mod policies;
mod probes;
mod queries;
mod reservations;
mod scheduling;
mod site_programs;
mod slave_restart;
mod surroundings;
mod users;
mod views;
