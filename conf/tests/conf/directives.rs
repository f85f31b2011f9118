use muster_conf::{Loaded, load, reload};
use muster_model::SlotLimit::Fixed;
use muster_model::{Slots, Timestamp};

use crate::site::{Site, section};

fn at_hour(hour: i64) -> Timestamp {
    Timestamp(hour * 3_600_000)
}

#[test]
fn a_reload_turns_to_the_next_branch_without_the_files() {
    let body = "#if time(9-12 UTC) # morning\nPRIORITY = 10\n#elif time(9-17 UTC)\n\
        #if time(14-15 UTC)\nPRIORITY = 20\n#endif\n#else\n#INCLUDE \"parts/night\"\n#endif";
    let site = Site::new().with_queue(body).with("parts/night", "#include deeper");
    let site = site.with("parts/deeper", "PRIORITY = 30");
    let morning = load(site.path(), at_hour(10)).unwrap();
    drop(site);
    let state = |loaded: &Loaded| {
        assert_eq!(loaded.warnings, []);
        (loaded.configuration.cluster.queues[0].priority, loaded.configuration.valid_until.unwrap())
    };
    let later = |hour| reload(&morning.configuration, at_hour(hour)).unwrap();
    assert_eq!(state(&morning), (10, at_hour(12)));
    assert_eq!(state(&later(12)), (1, at_hour(14)));
    assert_eq!(state(&later(14)), (20, at_hour(15)));
    assert_eq!(state(&later(17)), (30, at_hour(24 + 9)));
    assert_eq!(later(10), morning);
}

#[test]
fn a_branch_may_hold_rows_of_a_table() {
    let rows = "HOST_NAME MXJ\n#if time(9-17 UTC)\ndesk 0\n#else\ndesk 4\n#endif";
    let night = Site::new().with("lsb.hosts", section("Host", rows)).load().unwrap();
    let day = reload(&night.configuration, at_hour(9)).unwrap();
    let slots = [night, day].map(|it| it.configuration.cluster.hosts.named["desk"].slots);
    assert_eq!(slots, [Fixed(Slots(4)), Fixed(Slots(0))]);
}

#[test]
fn an_older_version_reloads_whatever_the_files_now_say() {
    let site = Site::new().with_queue("PRIORITY = 10");
    let older = site.load().unwrap();
    let site = site.with_queue("PRIORITY = 20").with("lsb.users", "Begin User");
    assert!(site.load().is_err());
    assert_eq!(reload(&older.configuration, Timestamp(0)).unwrap(), older);
}

#[test]
fn a_mistake_shows_before_its_branch_comes_into_force() {
    let body = "#if time(2:9:00-2:10:00 UTC)\nRUNLIMIT = soon\n#endif";
    Site::new().with_queue(body).refuses(&["lsb.queues:4: RUNLIMIT"]);
}

#[test]
fn directives_must_pair_up() {
    for (body, error) in [
        ("#if time(0-24)", "lsb.queues:3: #if has no #endif"),
        ("#if tmie(1-2)\n#endif", "lsb.queues:4: #endif has no #if"),
        ("#else", "lsb.queues:3: this branch has no #if"),
        ("#if time(1-2)\n#else\n#else\n#endif", "lsb.queues:5: only #endif"),
        ("#if time(1-2)\n#else if time(2-3)\n#endif", "lsb.queues:4: #else takes no"),
        ("#if time(1-25)\n#endif", "lsb.queues:3: \"1-25\": a day is"),
        ("#INCLUDE \"absent\"", "lsb.queues:3: cannot include \"absent\""),
    ] {
        Site::new().with_queue(body).refuses(&[error]);
    }
}

#[test]
fn prose_is_no_directive() {
    let site = Site::new().with_queue("# if time(1-2)\n#iffy\n#if you like\n#include all of them");
    site.warns(&["lsb.queues:5: read as a comment", "lsb.queues:6: read as a comment"]);
    let valid_until = |site: Site| site.load().unwrap().configuration.valid_until;
    assert_eq!(valid_until(site), valid_until(Site::new()));
}
