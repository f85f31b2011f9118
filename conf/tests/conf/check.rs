//! The answer to "can we switch?".

use std::collections::BTreeSet;
use std::path::Path;

use muster_conf::{Keyword, check, gather};
use muster_model::testing::named;
use muster_model::{Slots, Timestamp};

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
    let queue = "QUEUE_NAME = q\nHOST_PRE_EXEC = x\nPRIORTY = 1\n#if time(1-2)\nmem = 9\n#else\n\
        NEW_JOB_SCHED_DELAY = 0\n#endif\nJOB_CONTROLS = TERMINATE[CHKPNT]";
    let site = Site::empty()
        .with("lsf.conf", "LSF_LIM_PORT=1\nLSF_ELIM_RESTARTS=2\nLSB_JOB_CPULIMIT=N")
        .with("lsb.queues", section("Queue", queue) + &section("Queue", "QUEUE_NAME = r"))
        .with("lsb.resources", section("HostExport", "PER_HOST SLOTS\na b"))
        .with("lsb.modules", section("PluginModule", "SCH_PLUGIN\nschmod_default"));
    let expected = [
        "lsb.modules:2 PluginModule SCH_PLUGIN Needless",
        "lsb.queues:2 Queue QUEUE_NAME Honoured",
        "lsb.queues:3 Queue HOST_PRE_EXEC Unsupported",
        "lsb.queues:4 Queue PRIORTY Unsupported",
        "lsb.queues:6 Queue mem Honoured",
        "lsb.queues:8 Queue NEW_JOB_SCHED_DELAY Needless",
        "lsb.queues:10 Queue JOB_CONTROLS Unsupported",
        "lsb.resources:1 - HostExport Unsupported",
        "lsf.conf:1 - LSF_LIM_PORT Needless",
        "lsf.conf:2 - LSF_ELIM_RESTARTS Honoured",
        "lsf.conf:3 - LSB_JOB_CPULIMIT Unsupported",
    ];
    assert_eq!(inventory(&site), expected);
    assert_eq!(site.check().errors, []);
}

#[test]
fn a_problem_names_its_place_and_a_likely_fix() {
    let body = "PRIORTY = 1\nHOST_PRE_EXEC = x\nMAX_JOBS = 1\nWIBBLE = 1\nRUNLIMIT = soon";
    let site = Site::new().with_queue(body).with("lsb.hosts", section("HostGruop", "a\nb"));
    let checked = site.check();
    site.compare(
        &checked.warnings,
        &[
            "lsb.hosts:1: unknown section \"HostGruop\"; did you mean HostGroup?",
            "lsb.queues:3: unknown keyword \"PRIORTY\"; did you mean PRIORITY?",
            "lsb.queues:4: LSF's \"HOST_PRE_EXEC\" is not supported by Muster",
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

/// The files that a check reads, which must be those that are gathered.
#[track_caller]
fn checked_files(site: &Site) -> usize {
    let checked = site.check();
    assert_eq!(checked.errors, []);
    let read: BTreeSet<_> = checked.keywords.into_iter().map(|keyword| keyword.file).collect();
    let gathered = gather(site.path(), &named("farm")).unwrap();
    assert_eq!(read, gathered.into_values().map(|file| file.origin).collect());
    read.len()
}

#[test]
fn a_check_reads_the_files_that_are_gathered_whatever_lsf_conf_says() {
    let tree = "lsbatch/farm/configdir/";
    for (lsf_conf, confdir, batch) in [
        ("LSF_TOP=/far\nLSF_CONFDIR=$LSF_TOP/conf\nLSB_CONFDIR=$LSF_TOP/conf/lsbatch", "", tree),
        ("LSF_CONFDIR=__TOP__/conf\nLSB_CONFDIR=__TOP__/conf", "", ""),
        ("LSF_CONFDIR=/far/conf\nLSB_CONFDIR=/far/conf", "", tree),
        ("LSF_CONFDIR=/far/conf\nLSB_CONFDIR=/far/conf/batch", "", "batch/farm/configdir/"),
        ("LSF_CONFDIR=$TOP/conf\nLSF_LIVE_CONFDIR=$TOP/conf/live", "", "live/"),
        ("LSF_CONFDIR=$TOP/conf\nLSF_LIVE_CONFDIR=$TOP/work/live", "", "lsbatch/"),
        ("LSF_CONFDIR=top", "top/", "top/lsbatch/farm/configdir/"),
        ("MUSTER_CLUSTER=other", "", "lsbatch/old/configdir/"),
    ] {
        let site = Site::empty()
            .with("lsf.conf", lsf_conf)
            .with(format!("{confdir}lsf.shared"), section("Resource", "RESOURCENAME\nbig"))
            .with(format!("{confdir}lsf.cluster.farm"), section("Host", "HOSTNAME\na"))
            .with(format!("{batch}lsb.queues"), section("Queue", "QUEUE_NAME = default"));
        assert_eq!(checked_files(&site), 4, "{lsf_conf}");
    }
}

#[test]
fn a_check_warns_of_a_path_that_would_not_load_where_the_files_lie() {
    let site = Site::new().with("lsf.conf", "LSF_CONFDIR=$LSF_TOP/conf").with_queue("");
    site.compare(&site.check().warnings, &["lsf.conf:1: LSF_CONFDIR: there is no such directory"]);
}

#[test]
fn a_check_does_not_guess_among_several_clusters() {
    let site = Site::new().with("lsbatch/a/configdir/x", "").with("lsbatch/b/configdir/x", "");
    let errors = ["lsbatch/a/configdir: there are files for several", "lsbatch/b/configdir: "];
    site.compare(&site.check().errors, &errors);
    assert!(gather(site.path(), &named("farm")).is_err());
}

#[test]
fn an_absolute_include_into_the_sites_own_tree_is_found_in_the_copy() {
    let outside = Site::empty().with("nice", "NICE = 3");
    let queues = format!(
        "# /far/conf/lsbatch/common/q\r\n#INCLUDE \"/far/conf/lsbatch/common/q\" # ours\r\n\
        #include {}/nice\r\nEnd Queue",
        outside.path().display()
    );
    for lsf_conf in ["LSF_CONFDIR=/far/conf", "LSF_TOP=/far\nLSF_CONFDIR=$LSF_TOP/conf"] {
        let site = Site::new()
            .with("lsf.conf", lsf_conf)
            .with("lsb.queues", &queues)
            .with("lsbatch/common/q", "Begin Queue\n#INCLUDE name\n#INCLUDE /far/conf/night")
            .with("lsbatch/common/name", "QUEUE_NAME = default")
            .with("night", "#if time(1-2)\nPRIORITY = 1\n#endif\nUJOB_LIMIT = 7");
        assert_eq!(site.check().errors, []);
        assert!(site.check().keywords.iter().any(|it| it.file == site.path().join("night")));

        let files = gather(site.path(), &named("new")).unwrap();
        let text = &files[Path::new("lsbatch/new/configdir/lsb.queues")].text;
        assert_eq!(*text, queues.replace("\"/far/conf/lsbatch", "\"../..").as_bytes());
        let laid = files.iter().fold(Site::empty(), |laid, (place, it)| laid.with(place, &it.text));
        let queue = laid.with("lsf.conf", "").queue(&[]);
        assert_eq!((queue.nice, queue.slot_limits.per_user), (3, Some(Slots(7))));
    }
}

#[test]
fn a_directory_without_files_does_not_pass() {
    let error = |directory: &Path| check(directory, Timestamp(0)).errors[0].message().to_owned();
    let site = Site::empty();
    assert_eq!(error(site.path()), "the directory holds none of LSF's files");
    assert!(error(&site.path().join("absent")).starts_with("cannot read the directory"));
}
