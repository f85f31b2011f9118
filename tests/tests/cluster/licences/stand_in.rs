//! The stand-in itself. Were it lenient, the other tests would prove nothing.

use muster_tests::{LicenceServer, Ran, Setup};
use nix::sys::signal::{Signal, kill};

#[test]
fn the_stand_in_denies_what_it_lacks_and_takes_back_what_a_stopped_tool_gives() {
    let (server, place) = (LicenceServer::start("sim=3"), Setup::default().prepare());
    let shell = server.equip(&place).with("DIR", LicenceServer::directory());
    let holder = shell.spawn(r#"exec "$TOOL" sim --count 2 --user ann --host desk >said"#);
    assert_eq!(shell.await_text("said"), "checked out\n");
    let report = shell.ok(r#""$DIR/lmutil" lmstat -a -c $LM_LICENSE_FILE"#);
    let ending = format!(", 2 licenses, PID: {}\n", holder.pid());
    assert!(report.contains("\n    ann desk /dev/tty ") && report.contains(&ending), "{report}");

    let denial = Ran::new(75, "", "checkout failed: Too few licences of sim are free (-4,342)\n");
    assert_eq!(shell.run(r#""$TOOL" sim --count 2 --hold 0"#), denial);
    kill(holder.pid(), Signal::SIGTSTP).unwrap();
    shell.await_output(&format!("cut -d' ' -f3 /proc/{}/stat", holder.pid()), "T\n");
    assert_eq!(shell.ok(r#""$TOOL" sim --count 3 --hold 0"#), "checked out\nchecked in\n");

    server.issue("sim", 1);
    kill(holder.pid(), Signal::SIGCONT).unwrap();
    assert_eq!(holder.finish(), denial);
    assert_eq!(["granted", "denied", "in_use"].map(|what| server.tally(what)), [2, 2, 0]);
}
