//! Lets `muster-master` find a prebuilt RocksDB at run time, and `muster` start quickly.

/// The packages set the first, since they carry the library elsewhere than it is linked from.
const VARIABLES: [&str; 2] = ["MUSTER_RPATH", "ROCKSDB_LIB_DIR"];

fn main() {
    VARIABLES.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    if let Some(directory) = VARIABLES.iter().find_map(|name| std::env::var(name).ok()) {
        println!("cargo::rustc-link-arg-bin=muster-master=-Wl,-rpath,{directory}");
    }
    // Loading it at a random address means 20,000 relocations, a fifth of a whole `bsub`. It has no
    // privilege of its own and listens on no network, unlike the daemons, which keep that defence.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bin=muster=-no-pie");
    }
}
