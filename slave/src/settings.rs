//! What the daemon tells its launcher and keepers.

/// All that a job's launch needs to know of the host's configuration. None of it is secret.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Settings {
    /// The value of `LSF_ENVDIR`.
    #[prost(bytes, tag = 1)]
    pub envdir: Vec<u8>,
    #[prost(bool, tag = 2)]
    pub allow_root: bool,
    #[prost(uint32, tag = 3)]
    pub min_job_uid: u32,
    /// The soft limit on open files, if the daemon has raised its own from this.
    #[prost(uint64, optional, tag = 4)]
    pub open_files: Option<u64>,
}
