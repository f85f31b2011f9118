//! State in, plan out.
