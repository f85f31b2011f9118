//! Generates the gRPC clients and servers. The messages themselves come from `muster-messages`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = "../messages/proto";
    println!("cargo::rerun-if-changed={directory}");
    tonic_prost_build::configure()
        .build_transport(false)
        .extern_path(".muster", "::muster_messages")
        .compile_fds(protox::compile(["muster/services.proto"], [directory])?)?;
    Ok(())
}
