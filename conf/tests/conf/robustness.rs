use std::time::{Duration, Instant};

use bstr::ByteSlice;
use muster_conf::{Loaded, Problems, reload_with};
use muster_model::testing::named;
use muster_model::{ClusterConfig, Configuration, SourceFile, Timestamp};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::accounts::Directory;
use crate::site::{Site, farm_files, section};

/// Room for an unoptimised build on a busy machine.
const QUICK: Duration = Duration::from_secs(10);

#[track_caller]
fn is_soon_refused(site: &Site, limit: &str) {
    let start = Instant::now();
    site.refuses_for(limit);
    assert!(start.elapsed() < QUICK, "{limit} took {:?}", start.elapsed());
}

#[test]
fn includes_are_bounded() {
    let site = || Site::new().with_queue("#INCLUDE \"0\"");
    let circle = site().with("0", "#INCLUDE 1").with("1", "#INCLUDE 0");
    is_soon_refused(&circle, "\"0\" includes itself, so #INCLUDE would nest past the limit of 16");
    let disguised = site().with("d/x", "").with("0", "#INCLUDE d/../0\n".repeat(3));
    is_soon_refused(&disguised, "deeper than the limit of 16");
    let link = |site: Site, n: u32| site.with(n.to_string(), format!("#INCLUDE {}", n + 1));
    is_soon_refused(&(0..20).fold(site(), link), "deeper than the limit of 16");
    let fan =
        |site: Site, n: u32| site.with(n.to_string(), format!("#INCLUDE {}\n", n + 1).repeat(9));
    is_soon_refused(&(0..12).fold(site().with("12", ""), fan), "includes pass the limit of 10000");
    let bomb = site().with("0", "#INCLUDE 1\n".repeat(900)).with("1", "#INCLUDE 2\n".repeat(900));
    is_soon_refused(&bomb.with("2", "#".repeat(1 << 20)), "limit of 16 MiB");
}

#[test]
fn a_huge_or_deep_queue_is_refused_by_its_limit() {
    for (body, limit) in [
        (" ".repeat(16 << 20), "limit of 16 MiB"),
        ("\n".repeat(600_000), "500000 lines"),
        ("HOSTS = n[1-4000000000]".into(), "limit of 100000 hosts"),
        (format!("HOSTS = {}[1-99999]", "n".repeat(59)), "not a valid host name"),
        (
            format!("HOSTS ={}", format!(" {}[1-99999]", "n".repeat(50)).repeat(999)),
            "limit of 8 MiB",
        ),
        (format!("HOSTS = all{}", " ~a b".repeat(6000)), "limit of 10000 items"),
        ("#if time(1-2)\n".repeat(65) + &"#endif\n".repeat(65), "limit of 64"),
        (format!("#if {}time(1-2)\n#endif", "(".repeat(100_000)), "limit of 64"),
        ("#if time(1-2)\n#endif\n".repeat(300), "limit of 256 windows"),
        (format!("RUN_WINDOW ={}", " 1-2".repeat(65)), "limit of 64"),
        (format!("RES_REQ = {}mem", "(".repeat(50_000)), "more than 64 deep"),
        (format!("MUSTER_JOB_ORDER = wait{}", "+1".repeat(20_000)), "more than 64 deep"),
        (format!("RES_REQ = mem{}", "&&mem".repeat(20_000)), "longer than 65536"),
    ] {
        is_soon_refused(&Site::new().with_queue(&body), limit);
    }
}

#[test]
fn groups_are_bounded_in_depth_and_size() {
    let chain = |count, cells: fn(u32) -> String| {
        let rows: String = (1..count).map(|n| format!("g{n} {}\n", cells(n - 1))).collect();
        format!("GROUP_NAME GROUP_MEMBER\ng0 (ann)\n{rows}")
    };
    for (file, kind) in [("lsb.users", "UserGroup"), ("lsb.hosts", "HostGroup")] {
        let site = |rows: String| Site::new().with(file, section(kind, &rows));
        is_soon_refused(&site(chain(5000, |n| format!("(g{n})"))), "deeper than the limit of 64");
        is_soon_refused(&site(chain(60, |n| format!("(g{n} g{n})"))), "limit of 10000 items");
    }
    let shares = chain(5000, |n| format!("(ann) ([g{n}, 1])")).replacen('\n', " USER_SHARES\n", 1);
    is_soon_refused(&Site::new().with("lsb.users", section("UserGroup", &shares)), "limit of 64");
}

#[test]
fn sections_and_problems_are_bounded_in_number() {
    let limits = section("Limit", "SLOTS = 1").repeat(10_001);
    is_soon_refused(&Site::new().with("lsb.resources", limits), "limit of 10000");
    let body: String = (0..20_000).map(|n| format!("WORD{n} = 1\n")).collect();
    let warnings = Site::new().with_queue(&body).load().unwrap().warnings;
    assert_eq!(warnings.len(), 1001);
    assert!(warnings.iter().any(|it| it.message().starts_with("more than 1000 warnings")));
}

/// Reads files that are not on the disk. `lsf.conf` comes first.
fn read(mut files: Vec<(String, Vec<u8>)>, now: i64) -> Result<Loaded, Problems> {
    files.sort_by_key(|(name, _)| name != "lsf.conf");
    let source = |(name, text): (String, Vec<u8>)| SourceFile {
        path: format!("/site/{name}").into(),
        text: text.into(),
    };
    let (cluster, sources) = (ClusterConfig::new(named("farm")), files.into_iter().map(source));
    let previous = Configuration { cluster, sources: sources.collect(), valid_until: None };
    reload_with(&previous, Timestamp(now), &Directory::default())
}

/// Something that has a meaning in some file, or else any bytes.
fn piece() -> impl Strategy<Value = Vec<u8>> {
    let pieces = "\nBegin Queue\nQUEUE_NAME=q\n|\nBegin Limit\n|\nEnd\n|\n|\n| | |\\|\"|'|#|=|\
        \nBegin Host\nHOST_NAME MXJ\n|\nUSERS=|\nHOSTS=|\nRES_REQ=|\n#if time(|\n#if time(1-2)\n|\
        \n#else|\n#endif|\n#INCLUDE lsb.hosts|(|)|[|]|{|}|-|~|*|!|+|:|/|,|@|%|.|all|others|default|\
        none|nodes|design|staff|sim|mem|infinit|é|\u{a0}|0|12|4294967295|99999999999999999999|\
        1e999|NaN|GB| UTC|&&|affinity[";
    let pieces: Vec<_> = pieces.split('|').map(Vec::from).collect();
    prop_oneof![20 => prop::sample::select(pieces), 1 => any::<[u8; 2]>().prop_map(Vec::from)]
}

/// The farm's files, with pieces in place of some bytes.
fn damaged_farm() -> impl Strategy<Value = Vec<(String, Vec<u8>)>> {
    let damage =
        (any::<Index>(), any::<Index>(), 0..12_usize, prop::collection::vec(piece(), 0..4));
    let farm: Vec<_> = farm_files().into_iter().map(|(name, it)| (name, it.into_bytes())).collect();
    prop::collection::vec(damage, 1..40).prop_map(move |damages| {
        let mut files = farm.clone();
        for (file, place, length, pieces) in damages {
            let text = &mut file.get_mut(&mut files).1;
            let start = place.index(text.len() + 1);
            text.splice(start..text.len().min(start + length), pieces.concat());
        }
        files
    })
}

/// The farm's files, with noise in or after the value of one line.
fn farm_with_odd_value() -> impl Strategy<Value = Vec<(String, Vec<u8>)>> {
    let farm = farm_files();
    let ends = |(file, (_, text)): (usize, &(String, String))| {
        let marks = text.match_indices(['=', '[', '(', ',', '\n']);
        marks.map(|(at, mark)| (file, at + usize::from(mark != "\n"))).collect::<Vec<_>>()
    };
    let places: Vec<_> = farm.iter().enumerate().flat_map(ends).collect();
    let noise = prop::collection::vec(piece(), 1..4);
    (prop::sample::select(places), noise).prop_map(move |((file, at), pieces)| {
        let mut files: Vec<_> =
            farm.iter().map(|(name, it)| (name.clone(), Vec::from(&**it))).collect();
        files[file].1.splice(at..at, pieces.concat());
        files
    })
}

proptest! {
    #![proptest_config(muster_model::testing::seeded())]

    #[test]
    fn no_input_panics(files in prop_oneof![damaged_farm(), farm_with_odd_value()], now: i64) {
        match read(files, now) {
            Ok(Loaded { configuration, .. }) => {
                prop_assert!(!configuration.cluster.queues.is_empty());
                let again = reload_with(&configuration, Timestamp(now), &Directory::default());
                prop_assert_eq!(again.unwrap().configuration, configuration);
            }
            Err(problems) => {
                prop_assert!(!problems.errors.is_empty());
                let count = problems.errors.len() + problems.warnings.len();
                prop_assert_eq!(problems.to_string().lines().count(), count);
            }
        }
    }

    #[test]
    fn line_ends_do_not_matter(files in farm_with_odd_value()) {
        let outcome = |files| read(files, 0).map(|it| (it.configuration.cluster, it.warnings));
        let crlf = files.iter().map(|(name, text)| (name.clone(), text.replace("\n", "\r\n")));
        prop_assert_eq!(outcome(crlf.collect()), outcome(files));
    }

    #[test]
    fn a_check_passes_only_what_loads(files in farm_with_odd_value()) {
        let site = files.iter().fold(Site::empty(), |site, (name, text)| site.with(name, text));
        prop_assert_eq!(site.check().errors.is_empty(), site.load().is_ok());
    }
}
