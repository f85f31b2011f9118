use proptest::prelude::*;

use super::*;
use crate::{HostFacts, Load};

fn parse(strings: &[&str]) -> Result<Requirement, RequirementError> {
    let strings: Vec<_> = strings.iter().map(|&string| string.to_owned()).collect();
    let defaults = Defaults { unit: SizeUnit::Mega, per: Per::Host, local_type: "X86_64" };
    Requirement::parse(&strings, defaults)
}

fn selects(strings: &[&str]) -> bool {
    let facts =
        HostFacts { host_type: "X86_64".into(), cpus: 8, memory: Size(12 << 30), swap: Size::ZERO };
    let host = HostValues {
        name: &"host06-x12".parse().unwrap(),
        facts: &facts,
        load: &Load { utilisation: 0.25, ..Load::default() },
        free_memory: Size(4 << 30),
        free_slots: Slots(3),
    };
    parse(strings).unwrap().select.unwrap().selects(&host)
}

#[test]
fn selects_are_evaluated_with_lsfs_precedence_and_units() {
    for (text, selected) in [
        ("select[mem>=4096]", true),
        ("select[mem>4GB]", false),
        ("mem > maxmem*1/12 && ut<0.5 span[hosts=1]", true),
        ("ncpus == 2 + 2 * 3", true),
        ("ncpus == 1 && ut < 1 || slots = 3", true),
        ("!(ncpus > -1)", false),
        ("hname != 'HOST06-x12.example.com'", false),
        ("type == local && type == any && defined(mem)", true),
        ("type == NTX64", false),
    ] {
        assert_eq!(selects(&[text]), selected, "{text}");
    }
}

#[test]
fn several_strings_merge() {
    assert!(!selects(&["select[ncpus>4]", "select[ncpus<4]"]));
    let merged = parse(&["span[ptile=2]", "rusage[mem=50.5/task]span[hosts=1]"]).unwrap();
    assert_eq!(merged.span, Some(Span::OneHost));
    assert_eq!(merged.memory, Some(Reservation { size: Size(101 << 19), per: Per::Task }));
}

#[test]
fn errors_are_in_lsfs_words() {
    for (text, message) in [
        ("rusage[mem=]", "Error in rusage section"),
        ("rusage[mem]", "Error in rusage section"),
        ("rusage[mem=1", "Bad resource requirement syntax"),
        ("span[hosts=2]", "Error in span section"),
        ("select[mem>1] select[ut<1]", "Error near \"select\" : duplicate section"),
        (
            "select[mem>]",
            "Error in select section: Expected number, string, name, or \"(\" but found end of section",
        ),
        (
            "select[a & b]",
            "Error with <select[a & b]>: '&' cannot be used in the resource requirement section",
        ),
        ("bigmem", "Error in select section: Unknown resource <bigmem>"),
        ("affinity[core(2)]", "affinity[]: Not supported by Muster in a resource requirement"),
    ] {
        assert_eq!(parse(&[text]).unwrap_err().to_string(), message);
    }
}

#[test]
fn depth_is_bounded_but_a_long_list_of_hosts_is_not_deep() {
    for deep in ["(".repeat(9000), "!".repeat(9000), "1+".repeat(9000) + "1"] {
        assert_eq!(parse(&[&deep]), Err(RequirementError::TooDeep));
    }
    assert!(selects(&[&vec!["hname != other"; 2000].join(" && ")]));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn no_text_panics_the_parser(
        text in r#"(select\[|rusage\[|span\[|mem|hname|ptile|[0-9]|[-+*/=!<>()&|:,.'" \]é]){0,24}"#,
    ) {
        if let Err(error) = parse(&[&text]) {
            prop_assert!(!error.to_string().is_empty());
        }
    }
}
