//! Certificates, gRPC links and the local socket.

pub mod local;
