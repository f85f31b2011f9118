//! What is not UTF-8 arrives intact.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use muster_tests::{Cluster, Setup};

/// Latin-1, a stray continuation byte, a truncated sequence, and bytes that UTF-8 never has.
const ODD: &[u8] = b"caf\xe9-\x80-\xe2\x82-\xfe\xff";

/// `text` with [`ODD`] in place of each `@`.
fn odd(text: &str) -> Vec<u8> {
    text.split('@').map(str::as_bytes).collect::<Vec<_>>().join(ODD)
}

#[test]
fn arguments_arrive_intact() {
    let cluster = Cluster::start();
    cluster.output_of(odd("-o printed printf %s: @ 'two @'"));
    assert_eq!(cluster.printed_bytes("printed"), odd("@:two @:"));
}

#[test]
fn a_script_arrives_intact_also_after_a_restart() {
    let cluster = Cluster::start();
    let every_byte: Vec<u8> = (0..=255).collect();
    let script = [odd("#!/bin/cat\n#BSUB -H -o printed\necho @\n"), every_byte].concat();
    cluster.write("job.sh", &script);
    let job = cluster.submit_by("bsub <job.sh");
    cluster.down();
    cluster.up();
    cluster.ok(format!("bresume {job}"));
    assert_eq!(cluster.ending(job), "DONE - -");
    assert_eq!(cluster.printed_bytes("printed"), script);
}

#[test]
fn an_environment_arrives_intact() {
    let cluster = Cluster::start();
    let every_byte: Vec<u8> = (1..=255).collect();
    let shell = cluster.with("ALL", OsStr::from_bytes(&every_byte));
    shell.output_of(odd("-o printed -env 'all, SET=@' printenv ALL SET"));
    assert_eq!(cluster.printed_bytes("printed"), [every_byte, odd("\n@\n")].concat());

    // A shell would drop a variable of such a name, so none stands between bsub and printenv.
    cluster.write("job", "#!/usr/bin/env -S sed -zn /^caf/p /proc/self/environ\njob\n");
    cluster.output(cluster.submit_by(odd("env @=@ bsub -o named <job")));
    assert_eq!(cluster.printed_bytes("named"), odd("@=@\0"));
}

#[test]
fn names_and_paths_arrive_intact() {
    let cluster = Cluster::start();
    cluster.ok(odd("mkdir -p @/in-@"));
    let job =
        cluster.submit_by(odd("cd @; bsub -J @ -cwd in-@ -o out-@ 'printenv LSB_JOBNAME; pwd'"));
    assert_eq!(cluster.ending(job), "DONE - -");
    let expected = [&odd("@\n"), cluster.directory().as_os_str().as_bytes(), &odd("/@/in-@\n")];
    assert_eq!(cluster.printed_bytes(OsStr::from_bytes(&odd("@/in-@/out-@"))), expected.concat());
    assert_eq!(cluster.ok(odd("bjobs -a -noheader -o jobid -J @")), format!("{job}\n"));
}

#[test]
fn the_largest_script_arrives_intact() {
    let cluster = Setup::default().masters(3).start();
    let mut script = b"#!/bin/cat\n".to_vec();
    let mut random = fastrand::Rng::with_seed(1);
    script.resize_with(16 << 20, || random.u8(..));
    cluster.write("job.sh", &script);
    cluster.output_of("-o printed <job.sh");
    assert!(cluster.printed_bytes("printed") == script);
}
