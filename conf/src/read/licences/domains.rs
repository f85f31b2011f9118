//! The `ServiceDomain` sections: which licence servers there are, and how they are asked.

use std::collections::BTreeSet;
use std::time::Duration;

use bstr::BString;
use muster_model::{Collector, DomainName, ServiceDomain};

use super::terms::interval;
use crate::problem::{Report, excerpt};
use crate::support::SERVICE_DOMAIN;
use crate::syntax::parentheses;
use crate::syntax::record::Record;
use crate::syntax::sections::Sections;
use crate::syntax::values::{self, choice, unenclosed, unquoted};

/// The most servers in all domains together. Each is polled by a process of its own.
const MOST_SERVERS: usize = 1000;

/// What `Parameters` sets for all domains, and a `ServiceDomain` may set otherwise.
#[derive(Clone)]
struct Polling {
    is_rlm: bool,
    flexnet_directory: Option<BString>,
    rlm_directory: Option<BString>,
    interval: Duration,
    timeout: Duration,
}

pub fn read(file: &Sections, parameters: &Record, report: &mut Report) -> Vec<ServiceDomain> {
    let usual = Polling::default().under(parameters, report);
    let (mut domains, mut servers) = (Vec::<ServiceDomain>::new(), 0);
    for record in file.records(&SERVICE_DOMAIN, report) {
        record.require(&["NAME"], report);
        let name = record.read("NAME", report, |text| {
            match domains.iter().any(|domain| domain.name.as_str() == text) {
                true => Err("an earlier section has this name".into()),
                false => values::name(text),
            }
        });
        let polling = usual.clone().under(&record, report);
        let Some(domain) = name.and_then(|name| domain(name, polling, &record, report)) else {
            continue;
        };
        servers += domain.servers.len();
        if servers > MOST_SERVERS {
            let message = format!("the licence servers pass the limit of {MOST_SERVERS}");
            report.error(&record.place, message);
            break;
        }
        domains.push(domain);
    }
    domains
}

impl Polling {
    fn under(mut self, record: &Record, report: &mut Report) -> Self {
        record.update(&mut self.is_rlm, "LM_TYPE", report, |text| {
            choice(text, &[("FLEXLM", false), ("FLEXNET", false), ("RLM", true)])
        });
        self.flexnet_directory = bytes(record, "LMSTAT_PATH", report).or(self.flexnet_directory);
        self.rlm_directory = bytes(record, "RLMSTAT_PATH", report).or(self.rlm_directory);
        record.update(&mut self.interval, "LM_STAT_INTERVAL", report, interval);
        record.update(&mut self.timeout, "LM_STAT_TIMEOUT", report, interval);
        self
    }
}

impl Default for Polling {
    fn default() -> Self {
        Self {
            is_rlm: false,
            flexnet_directory: None,
            rlm_directory: None,
            interval: Duration::from_mins(1),
            timeout: Duration::from_mins(3),
        }
    }
}

fn domain(
    name: DomainName,
    polling: Polling,
    record: &Record,
    report: &mut Report,
) -> Option<ServiceDomain> {
    let collector = match bytes(record, "MUSTER_STATUS_COMMAND", report) {
        Some(status) => {
            Collector::Site { status, remove: bytes(record, "MUSTER_REMOVE_COMMAND", report) }
        }
        None if polling.is_rlm => Collector::Rlm(polling.rlm_directory),
        None => Collector::FlexNet(polling.flexnet_directory),
    };
    let is_own = matches!(collector, Collector::Site { .. });
    if !is_own {
        record.require(&["LIC_SERVERS"], report);
        record.warn_of("MUSTER_REMOVE_COMMAND", "it needs MUSTER_STATUS_COMMAND; ignored", report);
    }
    let servers = record.read("LIC_SERVERS", report, |text| servers(text, is_own));
    let servers = servers.or_else(|| is_own.then(|| vec![String::new()]))?;
    let Polling { interval, timeout, .. } = polling;
    Some(ServiceDomain { name, collector, servers, interval, timeout })
}

/// A path or a command, which may be in any encoding.
fn bytes(record: &Record, keyword: &str, report: &mut Report) -> Option<BString> {
    let setting = record.get(keyword)?;
    let value = unquoted(&setting.value).trim_ascii();
    if value.is_empty() {
        setting.reject("the value is missing", report);
    }
    (!value.is_empty()).then(|| value.into())
}

/// Reads `((a b c)(d))`. A site's own command gets its addresses as they are written.
fn servers(text: &str, is_own: bool) -> Result<Vec<String>, String> {
    const SHAPE: &str = "((port@host)(port@host port@host port@host))";
    let inside = unenclosed(text);
    let listed = if inside.starts_with('(') { inside } else { text };
    let lists = match listed.contains(['(', ')']) {
        true => parentheses::lists(listed, SHAPE)?,
        false => listed.split_whitespace().map(|address| ("", address)).collect(),
    };
    let mut seen = BTreeSet::new();
    let server = |(word, inside): (&str, &str)| {
        let words = inside.split(|letter: char| letter.is_whitespace() || letter == ',');
        let addresses = words.filter(|word| !word.is_empty()).map(|word| address(word, is_own));
        let addresses: Vec<_> = addresses.collect::<Result<_, _>>()?;
        if !word.is_empty() || addresses.is_empty() {
            return Err(format!("expected {SHAPE}"));
        }
        match addresses.iter().find(|address| !seen.insert(address.to_ascii_lowercase())) {
            Some(it) => Err(format!("{} is named twice, and would count twice", excerpt(it))),
            None => Ok(addresses.join(",")),
        }
    };
    lists.into_iter().map(server).collect()
}

fn address(word: &str, is_own: bool) -> Result<String, String> {
    // It becomes an argument of a program, which would take it for an option.
    if word.starts_with('-') || word.contains(char::is_control) {
        return Err(format!("{} is not an address such as 1700@host", excerpt(word)));
    }
    // The vendors' programs would take a bare host for a file.
    let is_bare = !is_own && !word.contains(['@', '/']);
    Ok(if is_bare { format!("@{word}") } else { word.into() })
}
