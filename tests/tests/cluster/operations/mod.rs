//! What an administrator does to a cluster in production.

mod backups;
mod disks;
mod floods;
mod lab;
mod masters;
mod upgrades;

use muster_tests::Shell;

/// The output of `line`, which must succeed, and may warn.
#[track_caller]
fn said(shell: &Shell, line: &str) -> String {
    let ran = shell.run(line);
    assert_eq!(ran.code, 0, "`{line}` gave {ran:?}");
    ran.stdout
}

#[track_caller]
fn check_refused(shell: &Shell, line: &str, reason: &str) {
    let ran = shell.run(line);
    assert!(ran.code != 0 && ran.stderr.contains(reason), "`{line}` gave {ran:?}");
}

/// Each master as `muster master list` has it, with only its name and its state.
fn states(shell: &Shell) -> Vec<String> {
    let row = |line: &str| {
        let cells: Vec<_> = line.split_whitespace().collect();
        format!("{} {}", cells[0], cells[3])
    };
    shell.ok("muster master list").lines().skip(1).map(row).collect()
}
