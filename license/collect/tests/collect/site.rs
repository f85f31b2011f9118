//! The format for a site's own command.

use muster_collect::read_site_status;

use crate::summary;

pub const REPORT: &str = "# From our own server.
licence sim 10 5 1
checkout sim 3 node07 4411 a7 ann
checkout\tsim  1 PC12 - - Bob end Lee

license sim 2 0
licence view uncounted 0
gap the second server is down
end
";

#[test]
fn every_form_is_read() {
    let status = read_site_status(REPORT.as_bytes()).unwrap();
    assert_eq!(
        summary(&status),
        [
            "sim 12/5/1",
            "ann|node07| x3 #a7 pid 4411",
            "Bob end Lee|PC12| x1 #",
            "view 1000000000/0/0"
        ]
    );
    assert_eq!(status.gap.unwrap(), "the second server is down");
    assert_eq!(read_site_status(b"end").unwrap().licences.len(), 0);
}

#[test]
fn no_part_of_an_answer_passes_for_the_whole() {
    let whole = REPORT.trim_end().as_bytes();
    assert!((0..whole.len()).all(|length| read_site_status(&whole[..length]).is_err()));
}

#[test]
fn a_bad_line_is_named() {
    for (line, fault) in [
        ("licence a 1", "is not `licence NAME ISSUED IN_USE [RESERVED]`"),
        ("licence a 1,000 0", "has a count that is not a whole number"),
        ("licence a 1 -1", "has a count that is not a whole number"),
        ("checkout sim 1 pc - -", "is not `checkout NAME COUNT HOST PID HANDLE USER`"),
        ("checkout sim 1 pc x - ann", "has a PID that is neither a number nor `-`"),
        ("checkout a 1 pc - - ann", "comes before its licence"),
        ("end", "is not the last"),
        ("sim 1 0", "does not begin with `licence`, `checkout`, `gap` or `end`"),
    ] {
        let error = read_site_status(format!("licence sim 1 0\n\n{line}\nend\n").as_bytes());
        assert_eq!(error.unwrap_err().to_string(), format!("line 3 of the answer {fault}: {line}"));
    }
}
