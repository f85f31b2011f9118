//! Compiles the messages with protox, so that no system protoc is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = [
        "muster/commands.proto",
        "muster/hosts.proto",
        "muster/masters.proto",
        "muster/peers.proto",
    ];
    prost_build::compile_fds(protox::compile(files, ["proto"])?)?;
    Ok(())
}
