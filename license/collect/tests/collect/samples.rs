//! Published outputs of `lmstat`, where the checkout has them beside it.

use std::fs;
use std::path::Path;

use muster_collect::{CollectError, read_lmstat};
use muster_ledger::Status;

use crate::summary;

fn sample(name: &str) -> Option<Result<Status, CollectError>> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/lmstat");
    if !samples.is_dir() {
        eprintln!("skipped: there are no samples in {}", samples.display());
        return None;
    }
    Some(read_lmstat(&fs::read(samples.join(format!("lmstat_{name}.txt"))).unwrap()))
}

#[test]
fn whole_reports_are_read_and_add_up() {
    for (name, licences, checkouts, lines) in [
        ("app3", 46, 168, ["feature7 600/163/0", "user48|server1240|/dev/tty x39 #494"]),
        ("app4", 60, 5, ["SERIAL 1000000000/1/0", "SUBSURFACEFLOW 0/0/0"]),
        ("app6", 53, 106, ["MATLAB 420/60/1", "USER19|F1UXXXX|DAT00004 x1 #5901"]),
        ("arcgis", 11, 3, ["ARC/INFO 6/2/0", "jsmith|machine1|w%.=H@QVO!;~_8' x1 #101"]),
    ] {
        let Some(status) = sample(name) else { return };
        let status = status.unwrap();
        let summary = summary(&status);
        assert_eq!((status.licences.len(), summary.len()), (licences, licences + checkouts));
        assert!(lines.iter().all(|line| summary.contains(&line.to_string())), "{summary:#?}");
        for (name, licence) in &status.licences {
            let held: u32 = licence.checkouts.iter().map(|checkout| checkout.tokens.0).sum();
            assert_eq!(held + licence.reserved.0, licence.in_use.0, "{name}");
        }
        assert_eq!(status.gap, None);
        assert!(status.warnings.iter().all(|line| line.starts_with("./lmutil")), "{name}");
    }
}

#[test]
fn a_report_that_stops_between_lines_has_true_totals_and_a_gap() {
    let Some(status) = sample("server_down") else { return };
    let status = status.unwrap();
    assert_eq!(summary(&status), ["feature1 144/0/0", "feature2 144/39/0"]);
    assert_eq!(status.gap.unwrap(), "the answer ends among the users of feature2");
}

#[test]
fn a_banner_and_a_listing_of_the_licence_file_are_no_status() {
    for read in ["new", "i_app1"].into_iter().filter_map(sample) {
        assert!(matches!(read, Err(CollectError::NoStatus(_))), "{read:?}");
    }
}
