//! Each scheduling policy, on a real cluster.
