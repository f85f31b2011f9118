//! Where the count of tokens comes from, and what happens when that fails or changes.

use muster_tests::{LicenceServer, gate, wait_until};

use super::{
    Farm, ONE_TOKEN, await_reason, await_totals, domain_of, licence_file, roomy, section, totals,
    write_licence_file,
};

#[test]
fn a_poll_that_hangs_fails_or_is_cut_off_keeps_the_last_figures() {
    let server = LicenceServer::start("sim=3");
    let file = licence_file(&format!("{}; LM_STAT_TIMEOUT = 1", domain_of(&server)), "");
    let farm = Farm::around(roomy().file("lsf.licensescheduler", &file).start(), server);
    let holder = farm.start_holder("", "");
    let _outsider = farm.shell.spawn(r#"exec "$TOOL" sim --user ann --host desk"#);
    await_totals(&farm.shell, [1, 0, 1, 1]);

    for (way, trouble) in [
        ("fail", "cannot reach the server"),
        ("cut", "lists no licence"),
        ("hang", "no answer within 1s"),
    ] {
        farm.server.set_polls(way);
        farm.server.issue("sim", 5);
        wait_until(trouble, || farm.shell.ok("blstat").contains(trouble));
        assert_eq!(totals(&farm.shell), [1, 0, 1, 1], "{way}");
    }
    let [served, waiting] = [(); 2].map(|()| farm.submit("", ""));
    farm.await_said(served, &["checked out"]);
    await_reason(&farm.shell, waiting);

    farm.server.set_polls("answer");
    await_totals(&farm.shell, [3, 0, 1, 1]);
    assert!(!farm.shell.ok("blstat").contains("no answer"));
    [holder, served, waiting].into_iter().for_each(|job| farm.finish(job));
}

#[test]
fn a_poll_that_hangs_does_not_outlive_its_master() {
    let farm = Farm::start(roomy(), "sim=1", "");
    farm.server.set_polls("hang");
    wait_until("a poll to hang", || farm.server.tally("spoiled") > 0);
    farm.cluster.leader().kill();
    farm.cluster.down();
}

#[test]
fn a_checkout_beyond_what_a_job_declared_is_counted() {
    let farm = Farm::start(roomy(), "sim=3", "");
    let greedy = farm.start_holder("", "--count 3");
    await_totals(&farm.shell, [3, 0, 0, 0]);
    let next = farm.submit("", "");
    await_reason(&farm.shell, next);
    [greedy, next].into_iter().for_each(|job| farm.finish(job));
    assert_eq!(farm.server.tally("denied"), 0);
}

#[test]
fn a_sites_own_command_gives_the_count_and_only_its_whole_answers_are_believed() {
    let cluster = roomy().start();
    let answer = |text: &str| {
        cluster.write("next", text);
        cluster.ok("mv next seats");
    };
    answer("licence sim 2 2\ncheckout sim 2 desk - - Ann Lee\nend\n");
    let command = format!("MUSTER_STATUS_COMMAND = cat '{}'/seats", cluster.directory().display());
    write_licence_file(&cluster, &licence_file(&command, ""));
    cluster.ok("bladmin reconfig");
    await_totals(&cluster, [0, 0, 0, 2]);
    assert!(cluster.ok("blusers").contains("Ann Lee"));
    let job = cluster.submit(format!("{ONE_TOKEN} true"));

    answer("licence sim 2 0\n");
    wait_until("the cut to be told", || cluster.ok("blstat").contains("cut off"));
    await_reason(&cluster, job);
    answer("licence sim 2 0\nend\n");
    cluster.output(job);
}

#[test]
fn a_plain_count_needs_no_server() {
    let feature =
        section("Feature", "NAME = sim; MUSTER_TOKENS = 3; DISTRIBUTION = local(default 1)");
    let cluster = roomy().file("lsf.licensescheduler", &feature).start();
    let holder = cluster.start_job(format!("-R 'rusage[sim=2]' '{}'", gate("go")));
    let waiting = cluster.submit("-R 'rusage[sim=2]' true");
    await_reason(&cluster, waiting);
    let [in_use, promised, free, outside] = totals(&cluster);
    assert_eq!([in_use + promised, free, outside], [2, 1, 0]);
    cluster.write("go", "");
    cluster.output(holder);
    cluster.output(waiting);
    await_totals(&cluster, [0, 0, 3, 0]);
}

#[test]
fn the_file_is_reloaded_under_running_jobs_and_a_bad_one_changes_nothing() {
    let farm = Farm::start(roomy(), "sim=2", "DISTRIBUTION = Lan(cpu 1)");
    let holder = farm.start_holder("-Lp cpu", "");
    let warned = farm.shell.run(format!("bsub -Lp gpu {ONE_TOKEN} -o /dev/null true"));
    assert!(warned.stderr.contains("its licence project has 0 of sim"), "{warned:?}");
    let stranger = holder + 1;
    await_reason(&farm.shell, stranger);
    let file = |feature| licence_file(&domain_of(&farm.server), feature);

    write_licence_file(&farm.cluster, &file("DISTRIBUTION = Lan(cpu 1 gpu many)"));
    let refused = farm.shell.run("bladmin reconfig");
    assert!(refused.code != 0 && refused.stderr.contains("lsf.licensescheduler:"), "{refused:?}");
    assert_eq!(totals(&farm.shell), [1, 0, 1, 0]);
    assert_eq!(farm.shell.fields(stranger, "stat"), "PEND");

    write_licence_file(&farm.cluster, &file("DISTRIBUTION = Lan(cpu 1 gpu 1)"));
    farm.shell.ok("bladmin reconfig");
    farm.shell.ok(format!("bwait -w 'done({stranger})'"));
    await_totals(&farm.shell, [1, 0, 1, 0]);
    farm.finish(holder);
    assert_eq!(farm.server.tally("denied"), 0);
}
