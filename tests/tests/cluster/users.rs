//! What one user may do to another.

use muster_tests::{Ran, Setup, Shell, has_ended, ordinary_users};

const SECRET: &str = "hunter2-hunter2";

#[test]
fn a_user_cannot_kill_signal_or_resume_the_job_of_another() {
    let Some(users) = ordinary_users() else { return };
    let cluster = Setup::default().shared().start();
    let [ann, bob] = users.each_ref().map(|user| cluster.shell_of(user));
    let (running, held) =
        (ann.submit("-J a 'echo $$ >pid; exec sleep 600'"), ann.submit("-H true"));
    let process = ann.await_pid("pid");

    for (command, job) in
        [("bkill", running), ("bkill -s KILL", running), ("bkill", held), ("bresume", held)]
    {
        let refusal = Ran::refusal(format!("Job <{job}>: User permission denied"));
        assert_eq!(bob.run(format!("{command} {job}")), refusal);
    }
    for filter in ["0", "-J a", "-u all 0", &format!("-u {} 0", users[0].name)] {
        let ran = bob.run(format!("bkill {filter}"));
        assert_eq!((ran.code, ran.stdout.as_str()), (255, ""), "bkill {filter}");
    }
    assert!(bob.run(format!("kill {process}")).stderr.contains("not permitted"));
    assert!(!has_ended(process));
    assert_eq!([running, held].map(|job| ann.fields(job, "stat")), ["RUN", "PSUSP"]);

    // Had an earlier kill got through, it would have fixed the reason.
    cluster.ok(format!("bkill {running}"));
    let by_administrator = "EXIT 130 TERM_ADMIN: job killed by root or LSF administrator";
    assert_eq!(ann.ending(running), by_administrator);
    ann.ok(format!("bkill {held}"));
    assert_eq!(ann.ending(held), "EXIT - TERM_OWNER: job killed by owner");
}

/// Those of the `files`, one to a line, that the user of `shell` can read.
fn readable(shell: &Shell, files: &str) -> String {
    shell.write("files", files);
    shell.ok(r#"while read -r it; do ! cat "$it" >/dev/null 2>&1 || echo "$it"; done <files"#)
}

#[test]
fn a_user_cannot_read_the_environment_or_script_of_another() {
    let Some(users) = ordinary_users() else { return };
    let cluster = Setup::default().shared().start();
    let [ann, bob] = users.each_ref().map(|user| cluster.shell_of(user));
    let job = ann.with("PASSWORD", SECRET).submit("'echo $PPID >parent; echo $$ >pid; sleep 600'");
    let processes = [ann.await_pid("pid"), ann.await_pid("parent")];

    assert_eq!(bob.listed("-u all"), [job]);
    assert!(bob.listed("").is_empty());
    for options in ["-w", "-o all", "-o all -json"] {
        assert!(!bob.ok(format!("bjobs {options} {job}")).contains(SECRET));
    }

    let holders = cluster.ok(format!("grep -rlF -D skip {SECRET} \"$CLUSTER\""));
    assert!(holders.contains("/masters/") && holders.contains("/spool/"), "{holders}");
    assert_eq!(readable(&bob, &holders), "");
    let private = cluster.ok(r#"find "$CLUSTER/masters" "$CLUSTER"/hosts/*/spool -type f"#);
    assert!(private.contains("/spool/jobs/"), "{private}");
    assert_eq!(readable(&bob, &private), "");

    let environments = processes.map(|process| format!("/proc/{process}/environ\n"));
    assert!(cluster.read(environments[0].trim_end()).contains(SECRET));
    assert_eq!(readable(&bob, &environments.concat()), "");
    for process in processes {
        assert!(!bob.ok(format!("cat /proc/{process}/cmdline")).contains(SECRET));
    }
    assert!(!bob.output_of("env").contains(SECRET));
}

#[test]
fn a_user_cannot_submit_as_another() {
    let Some([ann, bob]) = ordinary_users() else { return };
    let cluster = Setup::default().shared().start();
    for victim in [ann.name.as_str(), "root"] {
        let names = ["USER", "LOGNAME", "LSFUSER", "SUDO_USER", "LSB_JOB_EXECUSER"];
        let shell =
            names.iter().fold(cluster.shell_of(&bob), |shell, name| shell.with(name, victim));
        let job = shell.submit(format!("-env 'all, USER={victim}' 'id -un; echo $USER $LSFUSER'"));
        assert_eq!(shell.output(job), format!("{0}\n{0} {0}\n", bob.name));
        assert_eq!(shell.fields(job, "user"), bob.name);
    }

    // With any of these keys he could vouch for anyone.
    let keys = cluster.ok(r#"find "$CLUSTER" -name key.der -o -name join-token"#);
    assert!(keys.contains("/authority/") && keys.contains("/credentials/"), "{keys}");
    assert_eq!(readable(&cluster.shell_of(&bob), &keys), "");
    let writable = r#"find "$CLUSTER" -writable ! -type s ! -type l 2>/dev/null"#;
    assert_eq!(cluster.shell_of(&bob).run(writable).stdout, "");
}

#[test]
fn a_job_writes_only_where_its_user_may() {
    let Some([ann, _]) = ordinary_users() else { return };
    let cluster = Setup::default().shared().start();
    cluster.write("precious", "root's\n");
    let ann = cluster.shell_of(&ann).with("ROOTS", cluster.directory());
    let job = ann.submit(r#"-oo "$ROOTS/precious" -e "$ROOTS/new/" -cwd "$ROOTS/%J" echo mine"#);
    assert_eq!(ann.ending(job), "DONE - -");
    assert_eq!(cluster.read("precious"), "root's\n");
    assert!(!cluster.exists("new") && !cluster.exists(job.to_string()));
}

#[test]
fn only_an_administrator_on_a_listed_host_has_rights() {
    let Some([ann, _]) = ordinary_users() else { return };
    let cluster = Setup::default().shared().hosts(2).start();
    let (ann, root_elsewhere) = (cluster.shell_of(&ann), cluster.shell_on("host2"));
    let job = ann.submit("-H true");
    let refusal = Ran::refusal(format!("Job <{job}>: User permission denied"));
    assert_eq!(root_elsewhere.run(format!("bkill {job}")), refusal);
    for shell in [&ann, &root_elsewhere] {
        let refusal = Ran::new(1, "", "muster: User permission denied\n");
        assert_eq!(shell.run("muster revoke host2"), refusal);
    }
    assert_eq!(ann.run("muster down").code, 1);
    assert_eq!(ann.fields(job, "stat"), "PSUSP");
    assert_eq!(ann.output_of("-R hname==host2 echo here"), "here\n");
}

#[test]
fn a_queue_has_its_own_users_and_administrators() {
    let Some(users) = ordinary_users() else { return };
    let queues = format!(
        "Begin Queue\nQUEUE_NAME = normal\nEnd Queue\n\
         Begin Queue\nQUEUE_NAME = club\nUSERS = {}\nADMINISTRATORS = {}\nEnd Queue\n\
         Begin Queue\nQUEUE_NAME = own\nUSERS = root\nEnd Queue",
        users[0].name, users[1].name
    );
    let cluster = Setup::default().shared().file("lsb.queues", &queues).start();
    let [ann, bob] = users.each_ref().map(|user| cluster.shell_of(user));
    let refusal = ann.run("bsub -q own true");
    assert!(refusal.stderr.ends_with("User cannot use the queue. Job not submitted.\n"));
    assert_eq!(refusal.code, 255);
    let (inside, outside) = (ann.submit("-H -q 'own club' true"), ann.submit("-H true"));
    assert_eq!(ann.fields(inside, "queue"), "club");
    let mixed = Ran::new(
        255,
        format!("Job <{inside}> is being terminated\n"),
        format!("Job <{outside}>: User permission denied\n"),
    );
    assert_eq!(bob.run(format!("bkill {inside} {outside}")), mixed);
}

#[test]
fn a_system_account_runs_no_job_unless_the_site_allows_it() {
    let Some([system_account, _]) = ordinary_users() else { return };
    let cluster = Setup::default().public().start();
    let shell = cluster.shell_of(&system_account);
    let ending = shell.ending(shell.submit("touch ran"));
    assert!(ending.starts_with("EXIT - ") && ending.contains("MUSTER_MIN_JOB_UID"), "{ending}");
    assert!(!shell.exists("ran"));
}
