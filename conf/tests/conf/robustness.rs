use bstr::ByteSlice;
use muster_conf::reload;
use muster_model::{SourceFile, Timestamp};
use proptest::prelude::*;

use crate::site::Site;

#[test]
fn includes_are_bounded() {
    let site = || Site::new().with_queue("#INCLUDE \"0\"");
    site().with("0", "#INCLUDE 1").with("1", "#INCLUDE 0").refuses_for("\"0\" includes itself");
    let link = |site: Site, n: u32| site.with(n.to_string(), format!("#INCLUDE {}", n + 1));
    (0..20).fold(site(), link).refuses_for("limit of 16");
    let bomb = site().with("0", "#INCLUDE 1\n".repeat(900)).with("1", "#INCLUDE 2\n".repeat(900));
    bomb.with("2", "#".repeat(1 << 20)).refuses_for("limit of 16 MiB");
}

#[test]
fn huge_input_is_refused_by_its_limit() {
    for (body, limit) in [
        (" ".repeat(16 << 20), "limit of 16 MiB"),
        ("\n".repeat(600_000), "500000 lines"),
        ("HOSTS = n[1-4000000000]".into(), "limit of 100000 hosts"),
        (format!("HOSTS = {}[1-99999]", "n".repeat(59)), "not a valid host name"),
        ("#if time(1-2)\n".repeat(65) + &"#endif\n".repeat(65), "limit of 64"),
        ("#if time(1-2)\n#endif\n".repeat(300), "limit of 256 windows"),
    ] {
        Site::new().with_queue(&body).refuses_for(limit);
    }
}

/// Text that gets past the first checks, with any bytes mixed in.
fn file() -> impl Strategy<Value = Vec<u8>> {
    let pieces = "\nBegin Queue\nQUEUE_NAME=q\n|\nBegin Parameters\n|\nEnd\n|\n|\n| | |\\|\"|#|=|\
        \nBegin Host\nHOST_NAME MXJ\n|\nBegin HostGroup\nGROUP_NAME GROUP_MEMBER\n|\nUSERS=|\
        \nHOSTS=|\nRUNLIMIT=|\nMEMLIMIT=|\nDEFAULT_QUEUE=|\n#if time(|\n#if time(1-2)\n|\n#else|\
        \n#endif|\n#INCLUDE lsb.hosts|(|)|[|]|-|~|*|!|+|:|/|,|all|others|default|n|é|0|12|\
        99999999999999999999| UTC|&&";
    let pieces: Vec<_> = pieces.split('|').map(Vec::from).collect();
    let piece =
        prop_oneof![20 => prop::sample::select(pieces), 1 => any::<[u8; 2]>().prop_map(Vec::from)];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(muster_model::testing::seeded())]

    #[test]
    fn no_input_panics(texts in prop::array::uniform5(file()), now: i64) {
        let names = ["lsf.conf", "lsf.cluster.farm", "lsb.hosts", "lsb.queues", "lsb.params"];
        let source = |(name, text): (&str, Vec<u8>)| {
            SourceFile { path: format!("/site/{name}").into(), text: text.into() }
        };
        let sources: Vec<_> = names.into_iter().zip(texts).map(source).collect();
        match reload(&sources, Timestamp(now)) {
            Ok(loaded) => prop_assert!(!loaded.configuration.cluster.queues.is_empty()),
            Err(problems) => {
                prop_assert!(!problems.errors.is_empty());
                let count = problems.errors.len() + problems.warnings.len();
                prop_assert_eq!(problems.to_string().lines().count(), count);
            }
        }
    }

    #[test]
    fn line_ends_do_not_matter(text in file()) {
        let outcome = |text: Vec<u8>| {
            let conf = SourceFile { path: "/lsf.conf".into(), text: "MUSTER_CLUSTER=c".into() };
            let queues = SourceFile { path: "/lsb.queues".into(), text: text.into() };
            let loaded = reload(&[conf, queues], Timestamp(0));
            loaded.map(|loaded| (loaded.configuration.cluster, loaded.warnings))
        };
        prop_assert_eq!(outcome(text.replace("\n", "\r\n")), outcome(text));
    }
}
