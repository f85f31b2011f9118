//! What the commands that act on jobs share: the selection, and the lines that they print.

use muster_messages::control_request::Action;
use muster_messages::{ControlRequest, ControlResult, JobFilter, Verdict, reply, request};

use super::client::ClientError;
use super::options::Options;
use super::report::{Failure, Report};
use super::selection::{Selection, show_reference};
use super::site::Site;

/// Applies `action` to the jobs that `options` select.
pub fn act(action: Action, options: &Options, site: &Site) -> Result<Report, Failure> {
    let participle = match action {
        Action::Kill(_) => "terminated",
        Action::Signal(_) => "signaled",
        Action::Resume(_) => "resumed",
        Action::Stop(_) => "stopped",
        Action::Requeue(_) => "requeued",
    };
    let request = request::Body::Control(control_request(action, options)?);
    let mut results = Vec::new();
    for body in site.client()?.ask_all(request)? {
        let reply::Body::Controlled(page) = body else {
            return Err(ClientError::UnexpectedReply.into());
        };
        results.extend(page.results);
    }
    Ok(report(&results, participle))
}

fn control_request(action: Action, options: &Options) -> Result<ControlRequest, Failure> {
    let Selection { jobs, filter, zero } = Selection::read(options)?;
    if jobs.is_empty() && !zero && filter == JobFilter::default() {
        let reason = "Job ID or one of '-m', '-u' '-q' and '-J' must be specified.";
        return Err(Failure::Refused(reason.into()));
    }
    let every_match = zero || filter.name.is_some();
    Ok(ControlRequest {
        jobs,
        filter: Some(filter),
        every_match,
        action: Some(action),
        ..Default::default()
    })
}

fn report(results: &[ControlResult], participle: &str) -> Report {
    if results.is_empty() {
        return Report::failure("No matching job found");
    }
    let mut report = Report::default();
    for result in results {
        let job = result.job.as_ref().map(show_reference).unwrap_or_default();
        match objection(result.verdict()) {
            None => report.line(format!("Job <{job}> is being {participle}")),
            Some(objection) => report.fail(format!("Job <{job}>: {objection}")),
        }
    }
    report
}

fn objection(verdict: Verdict) -> Option<&'static str> {
    match verdict {
        Verdict::Accepted => None,
        Verdict::NoSuchJob => Some("No matching job found"),
        Verdict::AlreadyFinished => Some("Job has already finished"),
        Verdict::PermissionDenied => Some("User permission denied"),
        Verdict::NotStarted => Some("Job has not started yet"),
        Verdict::NotSuspended => Some("Job is not suspended"),
        Verdict::SystemSuspended => Some("Job is suspended by the system, which alone resumes it"),
        Verdict::Interactive => Some("Interactive job cannot be requeued"),
        Verdict::OtherState => Some("No matching job found"),
        Verdict::Unspecified => Some("Refused for a reason that this command does not know"),
    }
}

#[cfg(test)]
mod tests {
    use muster_messages::JobReference;
    use muster_messages::control_request::Kill;

    use super::super::bkill;
    use super::super::options::words;
    use super::*;

    fn request(line: &[&str]) -> Result<ControlRequest, Failure> {
        control_request(
            Action::Kill(Kill { ..Default::default() }),
            &bkill::COMMAND.syntax.parse(words(line))?,
        )
    }

    #[test]
    fn a_filter_takes_the_newest_job_unless_it_is_a_name_or_comes_with_zero() {
        let every_match = |line| request(line).unwrap().every_match;
        assert!(!every_match(&["-q", "short"]));
        assert!(every_match(&["-q", "short", "0"]));
        assert!(every_match(&["-J", "sim"]));
        assert!(every_match(&["0"]));
        assert_eq!(request(&["0"]).unwrap().jobs, []);
    }

    #[test]
    fn something_must_be_selected() {
        let reason = "Job ID or one of '-m', '-u' '-q' and '-J' must be specified.";
        assert_eq!(request(&["-s", "TERM"]), Err(Failure::Refused(reason.into())));
    }

    #[test]
    fn every_job_gets_a_line_and_any_objection_fails_the_command() {
        let result = |job, indices: &str, verdict: Verdict| ControlResult {
            job: Some(JobReference { job, indices: indices.into() }),
            verdict: verdict.into(),
        };
        let results = [
            result(11, "", Verdict::Accepted),
            result(33, "2", Verdict::AlreadyFinished),
            result(66, "", Verdict::NoSuchJob),
            result(77, "", Verdict::PermissionDenied),
        ];
        let expected = Report {
            stdout: "Job <11> is being terminated\n".into(),
            stderr: "Job <33[2]>: Job has already finished\n\
                     Job <66>: No matching job found\n\
                     Job <77>: User permission denied\n"
                .into(),
            code: 255,
        };
        assert_eq!(report(&results, "terminated"), expected);
        assert_eq!(report(&results[..1], "terminated").code, 0);
        assert_eq!(report(&[], "terminated"), Report::failure("No matching job found"));
    }
}
