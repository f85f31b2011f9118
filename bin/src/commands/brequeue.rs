//! `brequeue`: has jobs pend again.

use muster_messages::ControlRequest;
use muster_messages::JobState::{self, Done, Exit, Run, Ssusp, Ususp};
use muster_messages::control_request::{Action, Requeue};

use super::Command;
use super::control::{self, JOBS, NAME, USER};
use super::options::{OptionSpec, Options, Syntax, honoured, refused};
use super::report::{Failure, Report};
use super::selection::Selection;
use super::site::Site;

pub const COMMAND: Command = Command {
    name: "brequeue",
    summary: "Ends jobs that have started, and has them pend again under the same ID.",
    syntax: Syntax { options: OPTIONS, operands: JOBS },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("r", "", "Jobs that are running or suspended, which is the default"),
    honoured("d", "", "Jobs that are DONE"),
    honoured("e", "", "Jobs that are EXIT"),
    honoured("a", "", "All three kinds"),
    honoured("H", "", "Hold them until bresume"),
    NAME,
    USER,
    refused("p", "", "Recall jobs that wait in another cluster; MAX_RSCHED_TIME does that"),
];

const CHOICES: [(&str, &[JobState]); 3] =
    [("r", &[Run, Ssusp, Ususp]), ("d", &[Done]), ("e", &[Exit])];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let action = Action::Requeue(Requeue { holds: options.has("H") });
    let chosen = CHOICES.iter().filter(|(name, _)| options.has(name) || options.has("a"));
    let states = chosen.flat_map(|(_, states)| *states).map(|&state| state.into()).collect();
    let request = control::request(action, Selection::read(&options)?, &options)?;
    control::send(ControlRequest { states, ..request }, site)
}
