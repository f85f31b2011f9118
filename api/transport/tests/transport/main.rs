//! Certificates, tokens and the lock, against a mock master on loopback.

mod lock;
mod mock;
mod trust;
