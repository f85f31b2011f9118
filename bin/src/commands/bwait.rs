//! `bwait`: waits until a dependency condition holds.

use muster_messages::{WaitRequest, Waited, reply, request};
use muster_model::parse_minutes;

use super::Command;
use super::client::ClientError;
use super::options::{Operands, OptionSpec, Options, Syntax, honoured};
use super::report::{Failure, Report};
use super::site::Site;

pub const COMMAND: Command = Command {
    name: "bwait",
    summary: "Waits until a condition holds. Exits with 2 if it never can.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "condition", "What to wait for, such as 'done(12) && ended(sim)'"),
    honoured("t", "minutes", "Give up after this long"),
];

const NEVER_SATISFIED: u8 = 2;

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let missing = || Failure::Usage("a condition must be given with -w".into());
    let condition = options.text("w")?.ok_or_else(missing)?;
    let mut client = site.client()?;
    if let Some(minutes) = options.text("t")? {
        let timeout = parse_minutes(&minutes).filter(|timeout| !timeout.is_zero());
        let malformed = || Failure::refused(&minutes, "Bad time specification");
        client = client.with_timeout(timeout.ok_or_else(malformed)?);
    }
    let request = request::Body::Wait(WaitRequest { condition: condition.clone() });
    report(&condition, client.ask(request))
}

fn report(condition: &str, answer: Result<reply::Body, ClientError>) -> Result<Report, Failure> {
    match answer {
        Ok(reply::Body::Waited(Waited { satisfied: true })) => Ok(Report::default()),
        Ok(reply::Body::Waited(Waited { satisfied: false })) => {
            let notice = Report::notice(format!("{condition}: Wait condition is never satisfied"));
            Ok(Report { code: NEVER_SATISFIED, ..notice })
        }
        Ok(_) => Err(ClientError::UnexpectedReply.into()),
        Err(ClientError::TimedOut) => Err(Failure::refused(condition, "Wait condition timed out")),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn success_is_silent_and_an_impossible_condition_exits_with_two() {
        let waited = |satisfied| report("done(123)", Ok(reply::Body::Waited(Waited { satisfied })));
        assert_eq!(waited(true), Ok(Report::default()));
        let stderr = "done(123): Wait condition is never satisfied\n".into();
        assert_eq!(waited(false), Ok(Report { stdout: String::new(), stderr, code: 2 }));
    }
}
