//! `bkill`: ends jobs, or sends them a signal.

use bstr::{BStr, ByteSlice};
use muster_messages::control_request::{Action, Kill};
use muster_model::SignalName;
use nix::sys::signal::Signal;

use super::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use super::report::{Failure, Report};
use super::site::Site;
use super::{Command, control};

pub const COMMAND: Command = Command {
    name: "bkill",
    summary: "Ends jobs, or sends them a signal. A filter takes the newest job; with 0, every job.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[ID | ID[indices] | 0]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("s", "signal", "Send this signal, by name or number"),
    honoured("l", "", "List the names of the signals"),
    honoured("J", "name", "Every job of this name; * matches any text"),
    honoured("q", "queue", "Jobs in this queue"),
    honoured("u", "user|all", "Jobs of this user or group"),
    honoured("m", "host", "Jobs on this host or group of hosts"),
    honoured("app", "profile", "Jobs of this application profile"),
    honoured("sla", "class", "Jobs of this service class"),
    refused("r", "", "Free the job without waiting for its processes"),
    refused("d", "", "Record the job as DONE"),
    refused("b", "", "Kill in bulk"),
    refused("stat", "run|pend|susp", "Jobs in this state"),
    refused("C", "reason", "Record why"),
    refused("g", "group", "Jobs in this job group"),
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    if options.has("l") {
        let mut report = Report::default();
        report.line(Signal::iterator().map(short_name).collect::<Vec<_>>().join(" "));
        return Ok(report);
    }
    let action = match options.last("s") {
        Some(signal) => Action::Signal(signal_name(signal)?.to_owned()),
        None => Action::Kill(Kill { ..Default::default() }),
    };
    control::act(action, &options, site)
}

fn signal_name(typed: &BStr) -> Result<&'static str, Failure> {
    let text = typed.to_str_lossy();
    let signal = match text.parse::<i32>() {
        Ok(number) => Signal::try_from(number).ok(),
        Err(_) => {
            text.parse::<SignalName>().ok().and_then(|name| format!("SIG{name}").parse().ok())
        }
    };
    match signal {
        None => Err(Failure::refused(typed, "Illegal signal value")),
        // In LSF these two change the job's state, which a bare signal would not.
        Some(signal @ (Signal::SIGSTOP | Signal::SIGCONT)) => {
            Err(Failure::unsupported(format!("-s {}", short_name(signal))))
        }
        Some(signal) => Ok(short_name(signal)),
    }
}

fn short_name(signal: Signal) -> &'static str {
    signal.as_str().trim_start_matches("SIG")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signals_go_by_name_or_number() {
        for typed in ["TERM", "SIGTERM", "term", "15"] {
            assert_eq!(signal_name(typed.into()), Ok("TERM"));
        }
        for typed in ["FOO", "0", "-9", "999", ""] {
            let refusal = Failure::Refused(format!("{typed}: Illegal signal value"));
            assert_eq!(signal_name(typed.into()), Err(refusal));
        }
        assert_eq!(signal_name("SIGSTOP".into()), Err(Failure::unsupported("-s STOP")));
    }
}
