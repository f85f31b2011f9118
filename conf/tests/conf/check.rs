//! The answer to "can we switch?".

use std::path::Path;

use muster_conf::{Keyword, check};
use muster_model::Timestamp;

use crate::site::{Site, section};

fn inventory(site: &Site) -> Vec<String> {
    let show = |Keyword { file, line, section, name, treatment }: Keyword| {
        let file = file.strip_prefix(site.path()).unwrap().display();
        format!("{file}:{line} {} {name} {treatment:?}", section.unwrap_or("-"))
    };
    site.check().keywords.into_iter().map(show).collect()
}

#[test]
fn each_keyword_is_listed_once_with_what_becomes_of_it() {
    let queue = "QUEUE_NAME = q\nPRE_EXEC = x\nPRIORTY = 1\n#if time(1-2)\nmem = 9\n#else\n\
        NEW_JOB_SCHED_DELAY = 0\n#endif\nJOB_CONTROLS = TERMINATE[x]";
    let site = Site::empty()
        .with("lsf.conf", "LSF_LIM_PORT=1\nLSF_ELIM_RESTARTS=2\nLSB_STDOUT_DIRECT=N")
        .with("lsb.queues", section("Queue", queue) + &section("Queue", "QUEUE_NAME = r"))
        .with("lsb.users", section("UserMap", "LOCAL REMOTE\na b"))
        .with("lsb.modules", section("PluginModule", "SCH_PLUGIN\nschmod_default"));
    let expected = [
        "lsb.modules:2 PluginModule SCH_PLUGIN Needless",
        "lsb.queues:2 Queue QUEUE_NAME Honoured",
        "lsb.queues:3 Queue PRE_EXEC Unsupported",
        "lsb.queues:4 Queue PRIORTY Unsupported",
        "lsb.queues:6 Queue mem Honoured",
        "lsb.queues:8 Queue NEW_JOB_SCHED_DELAY Needless",
        "lsb.queues:10 Queue JOB_CONTROLS Unsupported",
        "lsb.users:1 - UserMap Unsupported",
        "lsf.conf:1 - LSF_LIM_PORT Needless",
        "lsf.conf:2 - LSF_ELIM_RESTARTS Honoured",
        "lsf.conf:3 - LSB_STDOUT_DIRECT Unsupported",
    ];
    assert_eq!(inventory(&site), expected);
    assert_eq!(site.check().errors, []);
}

#[test]
fn a_problem_names_its_place_and_a_likely_fix() {
    let body = "PRIORTY = 1\nPRE_EXEC = x\nMAX_JOBS = 1\nWIBBLE = 1\nRUNLIMIT = soon";
    let site = Site::new().with_queue(body).with("lsb.hosts", section("HostGruop", "a\nb"));
    let checked = site.check();
    site.compare(
        &checked.warnings,
        &[
            "lsb.hosts:1: unknown section \"HostGruop\"; did you mean HostGroup?",
            "lsb.queues:3: unknown keyword \"PRIORTY\"; did you mean PRIORITY?",
            "lsb.queues:4: LSF's \"PRE_EXEC\" is not supported by Muster",
            "lsb.queues:5: unknown keyword \"MAX_JOBS\" here; it belongs in the section User of",
            "lsb.queues:6: unknown keyword \"WIBBLE\"; ignored",
        ],
    );
    let [error] = &checked.errors[..] else { panic!("{:?}", checked.errors) };
    assert_eq!((error.file(), error.line()), (&*site.path().join("lsb.queues"), Some(7)));
    assert!(error.message().starts_with("RUNLIMIT = \"soon\": expected [default] maximum"));
    assert_eq!(site.load().unwrap_err().errors, checked.errors);
}

#[test]
fn a_copy_from_another_machine_is_checked_where_it_lies() {
    let lsf_conf = "LSF_CONFDIR=/far/conf\nLSB_CONFDIR=/far/conf/lsbatch\n\
        LSF_LIVE_CONFDIR=/far/conf/live\nLSF_SERVERDIR=/far/etc";
    let groups = section("UserGroup", "GROUP_NAME GROUP_MEMBER\nteam (!)");
    let site = Site::new()
        .with("lsf.conf", lsf_conf)
        .with("lsbatch/farm/configdir/lsb.queues", section("Queue", "QUEUE_NAME = q\nUSERS ="))
        .with("live/lsbatch/farm/configdir/lsb.users", groups);
    let checked = site.check();
    site.compare(&checked.errors, &["lsbatch/farm/configdir/lsb.queues:3: USERS"]);
    let unrun =
        "live/lsbatch/farm/configdir/lsb.users:3: GROUP_MEMBER: a check does not run egroup";
    site.compare(&checked.warnings, &[unrun]);
}

#[test]
fn a_directory_without_files_does_not_pass() {
    let error = |directory: &Path| check(directory, Timestamp(0)).errors[0].message().to_owned();
    let site = Site::empty();
    assert_eq!(error(site.path()), "the directory holds none of LSF's files");
    assert!(error(&site.path().join("absent")).starts_with("cannot read the directory"));
}
