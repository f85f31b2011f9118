//! `bparams`: shows the settings of `lsb.params`.

use bstr::ByteSlice;
use muster_messages::parameter_list::Parameter;
use muster_messages::view_reply::Body;
use muster_messages::{ParameterList, ParameterQuery, view_request};

use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "bparams",
    summary: "Shows the default queues and the cluster's other settings.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("a", "", "Every setting, as NAME = value"),
    honoured("l", "", "The same, with what the main ones mean"),
];

const MEANINGS: &[(&str, &str)] = &[
    ("CLEAN_PERIOD", "Seconds for which bjobs shows a finished job"),
    ("COMMITTED_RUN_TIME_FACTOR", "Fairshare: the weight of an hour left of a run limit"),
    ("CPU_TIME_FACTOR", "Fairshare: the weight of an hour of CPU time"),
    ("DEFAULT_APPLICATION", "The application profile of a job that names none"),
    ("DEFAULT_PROJECT", "The project of a job that names none"),
    ("DEFAULT_QUEUE", "The queues that are tried for a job that names none"),
    ("ENABLE_HIST_RUN_TIME", "Fairshare: whether finished jobs' run time counts"),
    ("HIST_HOURS", "Fairshare: hours after which past use counts a tenth"),
    ("JOB_ACCEPT_INTERVAL", "The pause between two starts on a host, in MBD_SLEEP_TIME"),
    ("JOB_TERMINATE_INTERVAL", "Seconds between the signals that kill a job"),
    ("MAX_JOB_ARRAY_SIZE", "The highest index of an array"),
    ("MAX_PEND_JOBS", "The most jobs that may be pending"),
    ("MAX_USER_PRIORITY", "The highest priority that bsub -sp can give"),
    ("MBD_SLEEP_TIME", "The seconds in one unit of JOB_ACCEPT_INTERVAL and MAX_RESERVE_TIME"),
    ("MUSTER_JOURNAL_DAYS", "Days for which the journal keeps a record"),
    ("RESOURCE_RESERVE_PER_TASK", "Whether rusage counts for each slot"),
    ("RUN_JOB_FACTOR", "Fairshare: the weight of a slot in use"),
    ("RUN_TIME_FACTOR", "Fairshare: the weight of an hour of run time"),
    ("SBD_SLEEP_TIME", "Seconds between two suspensions or resumptions for a host's load"),
    ("SUB_TRY_INTERVAL", "Seconds that bsub waits at a limit of pending jobs"),
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let (query, mut report) =
        (view_request::Body::Parameters(ParameterQuery {}), Report::default());
    let lists = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Parameters(list) => Some([list]),
        _ => None,
    })?;
    lists.iter().for_each(|list| show(&mut report, list, &options));
    Ok(report)
}

pub(super) fn show(report: &mut Report, list: &ParameterList, options: &Options) {
    let line = |it: &Parameter| format!("{} = {}", it.keyword, it.value.as_bstr());
    if options.has("l") {
        report.each(&list.parameters, &[""], |report, parameter| {
            let meaning = MEANINGS.iter().find(|(keyword, _)| *keyword == parameter.keyword);
            meaning.into_iter().for_each(|(_, meaning)| report.line(format!("{meaning}:")));
            report.line(format!("    {}", line(parameter)));
        });
    } else if options.has("a") {
        list.parameters.iter().for_each(|parameter| report.line(line(parameter)));
    } else {
        let seconds = |count| format!("{count} seconds");
        report.setting("Default Queues", list.default_queues.join(" "));
        report.setting("MBD_SLEEP_TIME used for calculations", seconds(list.time_unit_seconds));
        report.setting("Job Checking Interval", seconds(list.load_interval_seconds));
        report.setting("Job Accepting Interval", seconds(list.accept_interval_seconds));
    }
}
