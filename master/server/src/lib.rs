//! The master's threads, sockets and gRPC services.
