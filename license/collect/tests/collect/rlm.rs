//! `rlmstat -a`.

use muster_collect::{CollectError, read_rlmstat};
use muster_ledger::{Handle, Status};

use crate::summary;

pub const REPORT: &str = "Setting license file path to 5053@lic:5053@spare
rlmutil v15.2
Copyright (C) 2006-2023, Reprise Software, Inc. All rights reserved.

	rlm status on lic (port 5053), up 14:26:14
	rlm software version v15.2 (build:2)
	Startup time: Tue Oct 19 03:40:13 2021
	Messages:    9 (0/sec)           9 (0/sec)          9 (0/sec)

	--------- ISV servers ----------
	   Name           Port Running Restarts
	acme             63133   Yes      0
	zeta             63134   Yes      0

	------------------------

	acme ISV server status on lic (port 63133), up 5d 14:26:07
	Debug log filename: /var/log/acme.log

	------------------------

	acme license pool status on lic (port 63133)

	flow v3.0, pool: 1
		count: 1000, # reservations: 0, inuse: 29, exp: 31-jan-2026
		obsolete: 0, min_remove: 120, total checkouts: 189
	flow v4.0, pool: 2
		count: 10, # reservations: 0, inuse: 2, exp: permanent
		soft_limit: 8, roaming: 0
	view v1.0
		UNCOUNTED, inuse: 0

	------------------------

	acme license usage status on lic (port 63133)

	flow v3.0: ann@node07.example.com 29/0 at 11/01 09:01  (handle: 15a) 
	flow v4.0: J. Bob@corp@node12 2/0 at 11/03 10:38  (handle: 128) [I: a (handle: 1)]

	------------------------

	zeta license pool status on lic (port 63134)

    mesh-2 v1.0
        count: 8, # reservations: 3, inuse: 1, exp: permanent
        obsolete: 0, min_remove: 120, total checkouts: 1

	------------------------

	zeta license usage status on lic (port 63134)

	mesh-2 v1.0: cy@pc 0/1 at 11/03 10:38  (handle: c0e)
";

fn read(text: &str) -> Status {
    read_rlmstat(text.as_bytes()).unwrap()
}

#[test]
fn pools_are_added_and_checkouts_know_their_vendor() {
    let status = read(REPORT);
    assert_eq!(
        summary(&status),
        [
            "flow 1010/31/0",
            "ann|node07.example.com| x29 #15a",
            "J. Bob@corp|node12| x2 #128",
            "mesh-2 8/3/2",
            "cy|pc| x1 #c0e",
            "view 1000000000/0/0",
        ]
    );
    let [host, port, vendor, id] = ["lic", "63134", "zeta", "c0e"].map(String::from);
    assert_eq!(status.licences["mesh-2"].checkouts[0].handle, Handle { host, port, vendor, id });
    assert_eq!(read(&REPORT.replace("rlmutil v15.2", "rlmstat v9.1")), status);
    assert_eq!((status.gap, status.warnings), (None, vec![]));
}

#[test]
fn a_users_text_passes_for_nothing_else() {
    for user in ["x@y 50/0 at 1/1 0:00 (handle: 666) [I:", "z license usage status on a (port 1)"] {
        let status = read(&REPORT.replace("ann@", &format!("{user}@")));
        let mut expected = read(REPORT);
        expected.licences.get_mut("flow").unwrap().checkouts[0].user = user.into();
        assert_eq!(status, expected);
    }
}

#[test]
fn a_vendor_that_is_down_or_missing_leaves_a_gap() {
    let (first, _) = REPORT.split_once("\tzeta license pool").unwrap();
    assert_eq!(read(first).gap.unwrap(), "the ISV server zeta lists no pool");
    let down = first.replace("63134   Yes", "0   No");
    assert_eq!(read(&down).gap.unwrap(), "the ISV server zeta is not running");
    let (pools, _) = REPORT.split_once("\tzeta license usage").unwrap();
    assert_eq!(read(pools).gap.unwrap(), "the answer lacks users of mesh-2");
    assert_eq!(read(&pools.replace("inuse: 1,", "inuse: 0,")).gap, None);
}

#[test]
fn a_failure_or_a_cut_is_no_status() {
    let refused = "rlmutil v15.2\nError connecting to \"rlm\" server\n\n\
        Connection attempted to host: \"\" on port 5053\n\nNo error\n";
    let error = read_rlmstat(refused.as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "cannot reach the server: Error connecting to \"rlm\" server");
    for text in ["\t\tcount: 10,", ", exp: permanent", "c0e)", "sh-2 v1.0\n"] {
        let cut = read_rlmstat(REPORT.split_once(text).unwrap().0.as_bytes());
        assert!(matches!(cut, Err(CollectError::CutOff(_))), "{text}: {cut:?}");
    }
}
