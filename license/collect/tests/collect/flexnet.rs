//! `lmstat -a`.

use muster_collect::{CollectError, read_lmstat};
use muster_ledger::{Handle, Status};

use crate::summary;

pub const REPORT: &str = r#"lmutil - Copyright (c) 1989-2024 Flexera. All Rights Reserved.
Flexible License Manager status on 03/31/2021 11:08

[Detecting lmgrd processes...]
License server status: 27000@h1,27000@h2,27000@h3
    License file(s) on h1: C:\Program Files (x86)\a b\license.dat:

  h1: license server UP (MASTER) v11.19.6
h2: license server UP v11.19.6
h3: Cannot connect to license server system. (-15,570:115 "Operation now in progress")

Vendor daemon status (on h1):

       acme: UP v11.19.6
Feature usage info:

Users of ARC/Info-2:  (Total of 1 license issued;  Total of 1 licenses in use)

"other" v1, vendor: acme
  nodelocked license, locked to "ID=1"

	1 RESERVATION for HOST pc11 (h1/27000)

Users of free:  (Uncounted, node-locked)

  "free" v1, vendor: acme, expiry: permanent(no expiration date)
  uncounted nodelocked license locked to NOTHING (hostid=ANY)

    cy pc3 /dev/tty (v1) (h1/27000 9), start Mon 4/21 0:10

Users of old:  (Error: 1 licenses, unsupported by licensed server)

Users of sim:  (Total of 20 licenses issued;  Total of 17 licenses in use)

  "sim" v52, vendor: acme, expiry: 1-jan-0
  vendor_string: a=1: (-2)
  floating license

    ann node07 /dev/tty (v50) (h1/27000 401), start Mon 4/21 0:10, PID: 29 
    2 RESERVATIONs for GROUP ded (h1/27000)
    dee node08 /dev/tty (v50) (h1/27000 15480) queued for 1 license

  "sim" v53, vendor: acme, expiry: 01-jan-0000
  floating license

    bob node12 /dev/pts/3 (v50) (h1/27000 5740), start Tue 4/22 9:00, 14 licenses

"#;

const HEADER: &str = "Users of sim:  (Total of 9 licenses issued;  Total of 1 license in use)\n";
const ENDING: &str = " (v2.5) (h1/27000 7), start Mon 4/21 0:10";

fn read(text: &str) -> Status {
    read_lmstat(text.as_bytes()).unwrap()
}

fn error(text: &str) -> String {
    read_lmstat(text.as_bytes()).unwrap_err().to_string()
}

/// What is made of one `line` below a header.
fn below_header(line: &str) -> Vec<String> {
    let lines = summary(&read(&format!("{HEADER}\n    {line}\n\n")));
    assert_eq!(lines[0], "sim 9/1/0", "{line}");
    lines[1..].to_vec()
}

#[test]
fn a_triad_with_one_server_down_is_read_whole() {
    let status = read(REPORT);
    assert_eq!(
        summary(&status),
        [
            "ARC/Info-2 1/1/1",
            "free 1000000000/1/0",
            "cy|pc3|/dev/tty x1 #9",
            "old 0/0/0",
            "sim 20/17/2",
            "ann|node07|/dev/tty x1 #401 pid 29",
            "bob|node12|/dev/pts/3 x14 #5740",
        ]
    );
    let handle =
        Handle { host: "h1".into(), port: "27000".into(), id: "401".into(), vendor: "".into() };
    assert_eq!(status.licences["sim"].checkouts[0].handle, handle);
    assert_eq!((status.gap, status.warnings), (None, vec![]));
}

#[test]
fn user_host_and_display_are_told_apart() {
    for (words, expected) in [
        ("ann pc", "ann|pc|"),
        ("ann PC.example.com other", "ann|PC.example.com|other"),
        ("ann pc localhost:10.0", "ann|pc|localhost:10.0"),
        ("Ann Lee pc :0", "Ann Lee|pc|:0"),
        ("Ann O'Lee pc other", "Ann O'Lee|pc|other"),
        ("Ann Lee Jr. ann", "Ann Lee Jr.|ann|"),
        ("Ann Lee Jr. ann ANN0.0", "Ann Lee Jr.|ann|ANN0.0"),
        (r#"Ann Lee pc_1 "U,(v\0) K$` iQ<&!"#, r#"Ann Lee|pc_1|"U,(v\0) K$` iQ<&!"#),
        ("ann pc /dev/tty feature=abc", "ann|pc|/dev/tty"),
        ("ann pc other SUITE:Tool_View", "ann|pc|other"),
        ("ann pc other 2.5", "ann|pc|other"),
        ("ann pc pc anything", "ann|pc|pc anything"),
        ("zoë pc /dev/tty", "zoë|pc|/dev/tty"),
    ] {
        assert_eq!(below_header(&format!("{words}{ENDING}")), [format!("{expected} x1 #7")]);
    }
}

#[test]
fn suffixes_give_the_count_and_the_process() {
    for (suffix, expected) in [
        (":59  ", "x1 #7"),
        (", 1400 licenses", "x1400 #7"),
        (", 1 license, PID: 12", "x1 #7 pid 12"),
        (", PID: 12, 3 licenses", "x3 #7 pid 12"),
        ("  (linger: 885098 / 1340160)", "x1 #7"),
        (", 16 licenses  (linger: 885098 / 1340160)", "x16 #7"),
    ] {
        assert_eq!(below_header(&format!("a b c{ENDING}{suffix}")), [format!("a|b|c {expected}")]);
    }
}

#[test]
fn a_users_text_passes_for_nothing_else() {
    let header = "Users of sim:  (Total of 99 licenses issued;  Total of 0 licenses in use)";
    for text in [
        header,
        &format!("x\r{header}"),
        &format!("x\n{header}\n"),
        "48 RESERVATIONs for GROUP g (h1/27000)",
        "acme: The desired vendor daemon is down. (-97,121)",
        "x y z (v1) (other/1 666), start Mon 4/21 0:10, 50 licenses, PID: 1,",
        "x y z (v1) (other/1 666) queued for 1 license",
    ] {
        let lines = below_header(&format!("{text} pc /dev/tty{ENDING}"));
        assert!(lines.len() == 1 && lines[0].ends_with(" x1 #7"), "{text:?}: {lines:?}");
    }
    assert_eq!(below_header(&format!("x y z{ENDING} (v1) (h1/1 8) queued for 1 license")), [""; 0]);
}

#[test]
fn sections_of_one_name_are_added_unless_a_server_repeats_itself() {
    let more = "Users of sim:  (Total of 5 licenses issued;  Total of 2 licenses in use)\n";
    assert_eq!(summary(&read(&format!("{HEADER}\n{more}\n"))), ["sim 14/3/0"]);
    assert_eq!(read(&format!("{REPORT}{}", REPORT.replace("@h1", "@H1"))), read(REPORT));
    let two = read(&format!("{REPORT}{}", REPORT.replace("@h1", "@h4")));
    assert_eq!(two.licences["sim"].issued.0, 40);
}

#[test]
fn what_did_not_answer_leaves_a_gap() {
    for down in [
        "zeta: The desired vendor daemon is down. Check the lmgrd log file. (-97,121)",
        "zeta: Cannot read data from license server system. (-16,287)",
    ] {
        let status = read(&REPORT.replace("Feature usage", &format!("  {down}\nFeature usage")));
        assert_eq!((status.gap.as_deref(), status.licences.len()), (Some(down), 4));
        let alone = read(&format!("Vendor daemon status (on h1):\n\n  {down}\n\n"));
        assert_eq!((alone.gap.as_deref(), alone.licences.len()), (Some(down), 0));
    }
    for rest in ["Error getting status: Cannot connect (-15,570)", "Users of x: Cannot get users"] {
        assert_eq!(read(&format!("{REPORT}{rest}\n")).gap.as_deref(), Some(rest));
    }
}

#[test]
fn an_unknown_line_is_a_warning() {
    let status = read(&REPORT.replace("    2 RES", "    something \x1b[new\n    2 RES"));
    assert_eq!(status, Status { warnings: vec!["something  [new".into()], ..read(REPORT) });
}

#[test]
fn a_failure_is_no_status() {
    let refused = r#"Error getting status: Cannot connect to license server (-15,570:111 "No")"#;
    let text = format!("lmstat - Copyright (c) 1989-2005 Macrovision\n{refused}\n");
    assert_eq!(error(&text), format!("cannot reach the server: {refused}"));
    let (servers, _) = REPORT.split_once("Vendor daemon").unwrap();
    assert!(error(servers).starts_with("cannot reach the server: h3: Cannot connect"));
    assert_eq!(error(" \r\n"), "the answer is empty");
    assert_eq!(error("a\n<html>\n"), "the answer lists no licence, and ends with: <html>");
}

#[test]
fn a_cut_is_noticed() {
    let before = |text| read_lmstat(REPORT.split_once(text).unwrap().0.as_bytes());
    for text in ["7 licenses in use", ", 14 licenses", "4 licenses\n", "5740"] {
        assert!(matches!(before(text), Err(CollectError::CutOff(_))), "{text}");
    }
    let gap = before("    2 RESERVATIONs").unwrap().gap;
    assert_eq!(gap.unwrap(), "the answer ends among the users of sim");
}
