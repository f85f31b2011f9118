//! Tests on real clusters, and the simulation.
