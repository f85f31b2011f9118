//! Lets `muster-master` find a prebuilt RocksDB at run time.

/// The packages set the first, since they carry the library elsewhere than it is linked from.
const VARIABLES: [&str; 2] = ["MUSTER_RPATH", "ROCKSDB_LIB_DIR"];

fn main() {
    VARIABLES.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    if let Some(directory) = VARIABLES.iter().find_map(|name| std::env::var(name).ok()) {
        println!("cargo::rustc-link-arg-bin=muster-master=-Wl,-rpath,{directory}");
    }
}
