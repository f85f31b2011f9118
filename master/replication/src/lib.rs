//! Raft on RocksDB, for any state machine.
