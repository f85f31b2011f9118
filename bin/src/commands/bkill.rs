//! `bkill`: ends jobs, or sends them a signal.

use bstr::BStr;
use muster_messages::control_request::{Action, Kill, Resume, Stop};
use muster_messages::{ControlRequest, JobState};

use super::control::{self, CLASS, GROUP, HOST, JOBS, NAME, PROFILE, QUEUE, REASON, USER};
use super::options::{OptionSpec, Options, Syntax, honoured};
use super::report::{Failure, Report};
use super::selection::Selection;
use super::site::Site;
use super::{Command, signals};

pub const COMMAND: Command = Command {
    name: "bkill",
    summary: "Ends jobs, or sends them a signal. A filter takes the newest job; with 0, every job.",
    syntax: Syntax { options: OPTIONS, operands: JOBS },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("s", "signal", "Send this signal; STOP and CONT act as bstop and bresume"),
    honoured("l", "", "List the names of the signals"),
    honoured("r", "", "Free the job at once, without waiting for its processes"),
    honoured("d", "", "Record a job that has started as DONE"),
    honoured("b", "", "Print one line, however many jobs there are"),
    honoured("stat", "run|pend|susp", "Every job in this state"),
    REASON,
    NAME,
    QUEUE,
    USER,
    HOST,
    GROUP,
    PROFILE,
    CLASS,
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    if options.has("l") {
        return Ok(Report::success(signals::names().join(" ")));
    }
    let mut report = control::send(request(&options)?, site)?;
    if options.has("b") && !report.stdout.is_empty() {
        report.stdout = "The requested operation is in progress.\n".into();
    }
    Ok(report)
}

fn request(options: &Options) -> Result<ControlRequest, Failure> {
    options.exclude("s", &["r", "d"])?;
    options.exclude("r", &["d"])?;
    let action = match options.last("s").map(signals::parse).transpose()? {
        Some("STOP") => Action::Stop(Stop {}),
        Some("CONT") => Action::Resume(Resume {}),
        Some(signal) => Action::Signal(signal.to_owned()),
        None => Action::Kill(Kill { forces: options.has("r"), as_done: options.has("d") }),
    };
    let states = options.last("stat").map(states).transpose()?.unwrap_or_default();
    let mut selection = Selection::read(options)?;
    selection.zero |= !states.is_empty();
    let states = states.iter().map(|&state| state.into()).collect();
    Ok(ControlRequest { states, ..control::request(action, selection, options)? })
}

fn states(typed: &BStr) -> Result<&'static [JobState], Failure> {
    match typed.to_ascii_lowercase().as_slice() {
        b"run" => Ok(&[JobState::Run]),
        b"pend" => Ok(&[JobState::Pend, JobState::Psusp]),
        b"susp" => Ok(&[JobState::Ususp, JobState::Ssusp]),
        _ => Err(Failure::refused(typed, "Bad argument for option -stat")),
    }
}

#[cfg(test)]
mod tests {
    use super::super::options::words;
    use super::*;

    fn asked(line: &[&str]) -> Result<ControlRequest, Failure> {
        request(&COMMAND.syntax.parse(words(line))?)
    }

    #[test]
    fn stop_and_cont_change_the_state_of_the_job() {
        let action = |signal| asked(&["-s", signal, "1"]).unwrap().action.unwrap();
        assert_eq!(action("SIGSTOP"), Action::Stop(Stop {}));
        assert_eq!(action("cont"), Action::Resume(Resume {}));
        assert_eq!(action("TSTP"), Action::Signal("TSTP".into()));
    }

    #[test]
    fn a_state_takes_every_job_in_it() {
        let request = asked(&["-stat", "run"]).unwrap();
        assert!(request.every_match && request.states().eq([JobState::Run]));
        let refusal = Failure::refused("done", "Bad argument for option -stat");
        assert_eq!(asked(&["-stat", "done"]), Err(refusal));
    }

    #[test]
    fn the_ways_to_end_a_job_exclude_each_other() {
        let refusal = Failure::Refused("-s cannot be used with -r".into());
        assert_eq!(asked(&["-r", "-s", "INT", "1"]), Err(refusal));
        let refusal = Failure::Refused("-r cannot be used with -d".into());
        assert_eq!(asked(&["-d", "-r", "1"]), Err(refusal));
    }
}
