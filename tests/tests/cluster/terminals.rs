//! Interactive jobs, as a person at a terminal meets them.

use std::fs;

use muster_tests::{Setup, Terminal, has_ended, ordinary_users, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const CONTROL_C: &str = "\x03";
const CONTROL_Z: &str = "\x1a";
const REMOTE_SHELL: &str = "bsub -Is -m host2 bash --rcfile prompt";

fn await_stopped(process: Pid, is_stopped: bool) {
    let status = || fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    wait_until("a stop, or its end", || status().contains("State:\tT") == is_stopped);
}

/// What `line` prints, in the shell that prompts with `prompt`.
#[track_caller]
fn printed(terminal: &Terminal, line: &str, prompt: &str) -> String {
    terminal.enter(&format!("echo \"<$({line})>\""), "\n<");
    terminal.expect(prompt).split('>').next().unwrap().into()
}

#[test]
fn a_shell_in_a_job_is_like_one_here() {
    let cluster = Setup::default().masters(3).hosts(2).start();
    let terminal = cluster.terminal();
    terminal.enter("stty erase ^H -ixon", "here> ");
    let modes = printed(&terminal, "stty -g", "here> ");
    assert!(terminal.enter(REMOTE_SHELL, "job1> ").contains("<<Starting on host2>>\r\n"));
    assert_eq!(printed(&terminal, "stty -g", "job1> "), modes);
    assert_eq!(printed(&terminal, "stty size; echo $TERM", "job1> "), "24 80\r\ndumb");

    terminal.enter(
        "sh -c 'trap \"stty size\" WINCH; echo $$ >pid; while :; do sleep 0.05; done'",
        "\n",
    );
    let process = cluster.await_pid("pid");
    terminal.resize(50, 132);
    terminal.expect("50 132");
    terminal.press(CONTROL_Z);
    assert!(terminal.expect("job1> ").contains("Stopped"));

    cluster.leader().kill();
    cluster.slaves()[1].kill().restart(&cluster);
    terminal.enter("fg", "done'\r\n");
    await_stopped(process, false);
    terminal.press(CONTROL_C);
    terminal.expect("job1> ");
    assert!(has_ended(process));

    terminal.enter("exit 9", "here> ");
    assert_eq!(printed(&terminal, "echo $?", "here> "), "9");
    assert_eq!(printed(&terminal, "stty -g", "here> "), modes);
}

#[test]
fn without_shell_mode_the_keys_stop_and_interrupt_the_job() {
    let cluster = Setup::default().hosts(2).start();
    let terminal = cluster.terminal();
    let modes = printed(&terminal, "stty -g", "here> ");
    for option in ["-I", "-Ip"] {
        let job = format!("echo $$ >pid{option}; exec sed -u s/ping/pong/");
        terminal.enter(&format!("bsub {option} -m host2 '{job}'"), "<<Starting");
        let process = cluster.await_pid(&format!("pid{option}"));
        terminal.enter("ping", "pong");
        terminal.press(CONTROL_Z);
        assert!(terminal.expect("here> ").contains("Stopped"));
        await_stopped(process, true);
        terminal.enter("bg", "here> ");
        await_stopped(process, false);
        assert_eq!(printed(&terminal, "stty -g", "here> "), modes);
        terminal.enter("fg", "pong/'\r\n");
        terminal.enter("ping", "pong");
        terminal.press(CONTROL_C);
        terminal.expect("here> ");
        assert_eq!(printed(&terminal, "echo $?", "here> "), "130");
        assert_eq!(printed(&terminal, "stty -g", "here> "), modes);
    }

    // A program that catches the key lives on, and keeps its own exit code.
    cluster.write(
        "catch",
        "trap 'echo caught' INT; echo ready; until read -r code; do :; done; exit $code",
    );
    for option in ["-I", "-Is"] {
        terminal.enter(&format!("bsub {option} -m host2 sh catch"), "ready");
        terminal.press(CONTROL_C);
        terminal.expect("caught");
        terminal.enter("5", "here> ");
        assert_eq!(printed(&terminal, "echo $?", "here> "), "5");
    }
}

#[test]
fn a_bsub_that_is_ended_restores_the_terminal_and_hangs_up_on_the_shell() {
    let cluster = Setup::default().hosts(2).start();
    let terminal = cluster.terminal();
    let modes = printed(&terminal, "stty -g", "here> ");
    // In a script, since an interactive bash would mend the modes itself.
    cluster.write("script", format!("sh -c 'echo $$ >bsub; exec {REMOTE_SHELL}'; stty -g >modes"));
    terminal.enter("sh script", "job1> ");
    terminal.enter("echo $$ >shell", "job1> ");
    kill(cluster.await_pid("bsub"), Signal::SIGTERM).unwrap();
    assert_eq!(cluster.await_text("modes").trim(), modes);
    assert!(cluster.ending(1).starts_with("EXIT"));
    assert!(has_ended(cluster.await_pid("shell")));
}

#[test]
fn the_terminal_of_a_job_belongs_to_its_user() {
    let Some([user, _]) = ordinary_users() else { return };
    let cluster = Setup::default().hosts(2).shared().start();
    let ran = cluster.shell_of(&user).run("BSUB_QUIET=1 bsub -Ip -m host2 'stat -c %U $(tty)'");
    assert_eq!((ran.code, ran.stdout), (0, format!("{}\n", user.name)));
}
