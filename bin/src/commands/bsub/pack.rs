//! `bsub -pack`: a job for each line of a file.

use bstr::{BStr, ByteSlice};

use super::directives::ends_in_remark;
use super::extras::INTERACTIVE;
use super::order::Order;
use super::program::Program;
use super::{COMMAND, SYNTAX, files};
use crate::commands::options::{Options, split};
use crate::commands::report::{FAILED, Failure, Report};
use crate::commands::site::Site;

const FORBIDDEN: &[&str] = &["K", "h", "V", "pack"];

/// Each job is announced as soon as it is taken, so that no later fault loses its ID.
pub fn submit_all(path: &BStr, options: &Options, site: &Site) -> Result<Report, Failure> {
    if options.given().count() > 1 || !options.operands.is_empty() {
        let reason = "-pack cannot be used with another option or a command";
        return Err(Failure::Refused(reason.into()));
    }
    if site.number::<u64>("LSB_MAX_PACK_JOBS")?.unwrap_or(0) == 0 {
        let reason = "Pack submission disabled by LSB_MAX_PACK_JOBS in lsf.conf";
        return Err(Failure::Refused(reason.into()));
    }
    let text = files::read_text(path)?;
    let mut report = Report::default();
    let (mut submitted, mut errors) = (0, 0);
    for (number, line) in jobs(&text) {
        let failure = match submit(&line, site) {
            Ok(code) => {
                report.code = report.code.max(code);
                submitted += 1;
                continue;
            }
            Err(failure) => failure,
        };
        errors += 1;
        report.code = FAILED;
        Report::notice(complaint(number, &failure)).print();
        // With an outcome that is unknown, the cluster is away.
        if !site.flag("LSB_PACK_SKIP_ERROR") || matches!(failure, Failure::Other(_)) {
            break;
        }
    }
    let parsed = submitted + errors;
    if parsed == 0 {
        return Err(Failure::refused(path, "The file holds no job"));
    }
    report
        .line(format!("{parsed} lines parsed, {submitted} jobs submitted, {errors} errors found."));
    Ok(report)
}

/// Each line that is neither blank nor a comment, with those that backslashes join to it.
fn jobs(text: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    let mut lines = text.lines().map(<[u8]>::trim_ascii_end).zip(1..);
    std::iter::from_fn(move || {
        let (line, number) = lines.find(|(line, _)| !files::is_remark(line))?;
        let (mut line, mut last) = (line.to_vec(), 0);
        while line.ends_with(b"\\") && !ends_in_remark(&line[last..]) {
            line.pop();
            let Some((next, _)) = lines.next() else { break };
            last = line.len();
            line.extend(next);
        }
        Some((number, line))
    })
}

fn submit(line: &[u8], site: &Site) -> Result<u8, Failure> {
    let mut options =
        SYNTAX.parse(split(line).map_err(|reason| Failure::Refused(reason.into()))?)?;
    check(&options)?;
    // No shell reads the line, so `< job.sh` would be a command that does nothing.
    let script = match options.operands.as_slice() {
        [arrow, path] if arrow == "<" => files::read(path.as_bstr())?,
        [word] if word.starts_with(b"<") => files::read(word[1..].as_bstr())?,
        [word, ..] if word.starts_with(b"<") => {
            return Err(Failure::Refused("Only the name of a script may follow <".into()));
        }
        _ => Vec::new(),
    };
    if options.operands.first().is_some_and(|word| word.starts_with(b"<")) {
        options.operands.clear();
    }
    let order = Order::gather(options, site, || Program::from_input(script.as_slice(), false))?;
    check(&order.options)?;
    Ok(order.place(site)?.report.code)
}

fn check(options: &Options) -> Result<(), Failure> {
    match options.given().find(|name| FORBIDDEN.contains(name) || INTERACTIVE.contains(name)) {
        Some(name) => Err(Failure::Refused(format!("-{name} cannot be used in a pack"))),
        None => Ok(()),
    }
}

fn complaint(line: usize, failure: &Failure) -> String {
    match failure {
        Failure::Usage(reason) | Failure::Refused(reason) => {
            format!("Line#{line} {reason}{}", COMMAND.after_refusal)
        }
        Failure::Other(message) => format!("Line#{line} {message}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_the_number_of_its_first_line() {
        let found: Vec<_> = jobs(b"# a \\\n\n-q a \\ \n true\n \t\n false \\").collect();
        assert_eq!(found, [(3, b"-q a  true".to_vec()), (6, b" false ".to_vec())]);
    }

    #[test]
    fn a_backslash_in_a_remark_swallows_no_job() {
        let numbers: Vec<_> =
            jobs(b"true # from C:\\\nfalse\n").map(|(number, _)| number).collect();
        assert_eq!(numbers, [1, 2]);
    }
}
