//! The site that uses every honoured keyword outside `lsf.conf`.

use muster_conf::{Keyword, Treatment};
use muster_model::{ClusterConfig, Timestamp};

use crate::site::{Site, farm_files};

/// Another keyword or file of the farm says the same. Other tests show their effect.
const OUTRANKED: [&str; 3] = ["CLUSTERNAME", "MAX_PREEXEC_RETRY", "RESOURCE_RESERVE_PER_SLOT"];

/// All that a load gives, but for the copies of the text.
fn meaning(site: &Site) -> Option<(ClusterConfig, Option<Timestamp>)> {
    let mut configuration = site.load().ok()?.configuration;
    configuration.cluster.parameters.lsf_conf.clear();
    configuration.cluster.parameters.lsb_params.clear();
    Some((configuration.cluster, configuration.valid_until))
}

/// `text`, with an unknown word in place of `keyword`.
fn without(text: &str, keyword: &Keyword) -> String {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let line = &mut lines[keyword.line - 1];
    let word = line.split([' ', '=']).find(|word| word.eq_ignore_ascii_case(&keyword.name));
    let start = word.unwrap().as_ptr().addr() - line.as_ptr().addr();
    line.insert_str(start, "NO_");
    lines.join("\n")
}

#[test]
fn a_keyword_is_honoured_if_and_only_if_it_changes_the_configuration() {
    let mut site = Site::farm();
    site.warns(&[]);
    let (whole, keywords) = (meaning(&site), site.check().keywords);
    assert!(keywords.len() > 150);
    for keyword in keywords.iter().filter(|it| !OUTRANKED.contains(&it.name.as_str())) {
        let text = std::fs::read_to_string(&keyword.file).unwrap();
        site = site.with(&keyword.file, without(&text, keyword));
        assert_eq!(
            meaning(&site) != whole,
            keyword.treatment == Treatment::Honoured,
            "{keyword:?}"
        );
        site = site.with(&keyword.file, text);
    }
}

#[test]
fn what_editors_leave_changes_nothing() {
    let edits: [fn(&str) -> Vec<u8>; 8] = [
        |text| text.replace(' ', "\u{a0}").into(),
        |text| text.replace('\n', " \t\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.trim_end()).into(),
        |text| [b"# caf\xE9 \x95\x5C\n".as_slice(), text.as_bytes()].concat(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.replace("  ", "\t").replace("Begin ", "BEGIN\t").replace("End ", "end ").into(),
    ];
    let clean = meaning(&Site::farm());
    for (number, edit) in edits.into_iter().enumerate() {
        let files = farm_files().into_iter();
        let site = files.fold(Site::empty(), |site, (name, text)| site.with(name, edit(&text)));
        site.warns(&[]);
        assert_eq!(meaning(&site), clean, "edit {number}");
    }
}

#[test]
fn keywords_and_columns_may_have_any_case() {
    let mut site = Site::farm();
    let clean = meaning(&site);
    for Keyword { file, line, name, .. } in site.check().keywords {
        let text = std::fs::read_to_string(&file).unwrap();
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines[line - 1] = lines[line - 1].replacen(&name, &name.to_lowercase(), 1);
        site = site.with(file, lines.join("\n"));
    }
    site.warns(&[]);
    assert_eq!(meaning(&site), clean);
}
