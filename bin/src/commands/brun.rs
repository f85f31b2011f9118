//! `brun`: forces a pending job to start.

use std::iter;
use std::num::NonZeroU16;

use bstr::ByteSlice;
use muster_messages::{ForceRequest, request};

use super::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use super::report::{Failure, Report};
use super::selection::{parse_reference, show_reference};
use super::site::Site;
use super::{Command, control};

pub const COMMAND: Command = Command {
    name: "brun",
    summary: "Starts a pending job on the given hosts, whatever they run. For administrators.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("ID | ID[index]") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("m", "hosts", "Spread its slots over these hosts; host#3 takes three parts"),
    honoured("f", "", "Let no run window or load threshold suspend it"),
    honoured("b", "", "Do not wait for its begin time"),
    refused("c", "", "Spread its slots by the hosts' free CPUs"),
];

const MOST_PARTS: usize = 1 << 20;

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let ([job], Some(hosts)) = (options.operands.as_slice(), options.text("m")?) else {
        return Err(Failure::Usage("-m and one job ID are needed".into()));
    };
    let job = parse_reference(job.as_bstr())?;
    let shown = show_reference(&job);
    let request = ForceRequest {
        job: Some(job),
        hosts: parts(&hosts)?,
        never_suspends: options.has("f"),
        ignores_begin_time: options.has("b"),
    };
    control::change(request::Body::Force(request), site).map_err(control::about(&shown))?;
    Ok(Report::success(format!("Job <{shown}> is being forced to run.")))
}

fn parts(list: &str) -> Result<Vec<String>, Failure> {
    let mut hosts = Vec::new();
    for item in list.split_whitespace() {
        let (host, count) = item.split_once('#').unwrap_or((item, "1"));
        let malformed = |_| Failure::refused(item, "Bad argument for option -m");
        let count: NonZeroU16 = count.parse().map_err(malformed)?;
        hosts.extend(iter::repeat_n(host.to_owned(), count.get().into()));
        if hosts.len() > MOST_PARTS {
            return Err(Failure::refused(
                "-m",
                format!("More parts than the limit of {MOST_PARTS}"),
            ));
        }
    }
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_repeats_its_host() {
        assert_eq!(parts("a#2 b").unwrap(), ["a", "a", "b"]);
        assert_eq!(parts("a#0"), Err(Failure::refused("a#0", "Bad argument for option -m")));
    }
}
