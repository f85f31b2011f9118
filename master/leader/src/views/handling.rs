//! How a queue or an application says that its jobs are run.

use std::time::Duration;

use bstr::{BString, ByteSlice};
use muster_messages::HandlingView;
use muster_messages::parameter_list::Parameter;
use muster_model::{Exceptions, Handling, JobControl};

pub(super) fn view(handling: &Handling, exceptions: Exceptions) -> HandlingView {
    let commands = [
        ("PRE_EXEC", handling.pre_exec.clone()),
        ("POST_EXEC", handling.post_exec.clone()),
        ("JOB_STARTER", handling.starter.clone()),
    ];
    let others = settings(handling, exceptions).map(|(key, text)| (key, text.map(BString::from)));
    let setting = |(keyword, value): (&str, Option<BString>)| {
        Some(Parameter { keyword: keyword.into(), value: value?.into() })
    };
    HandlingView {
        settings: commands.into_iter().chain(others).filter_map(setting).collect(),
        suspend: control(handling.suspend.as_ref()),
        resume: control(handling.resume.as_ref()),
        terminate: control(handling.terminate.as_ref()),
    }
}

fn settings(
    handling: &Handling,
    exceptions: Exceptions,
) -> impl Iterator<Item = (&'static str, Option<String>)> {
    let minutes = |length: Duration| format!("{} min", (length.as_secs_f64() / 0.06).round() / 1e3);
    let either =
        |yes: &str, no: &str, flag: Option<bool>| flag.map(|it| if it { yes } else { no }.into());
    [
        ("JOB_PREPROC_TIMEOUT", handling.pre_exec_limit.map(minutes)),
        ("JOB_POSTPROC_TIMEOUT", handling.post_exec_limit.map(minutes)),
        ("LOCAL_MAX_PREEXEC_RETRY", handling.most_pre_exec_tries.map(|it| it.to_string())),
        (
            "LOCAL_MAX_PREEXEC_RETRY_ACTION",
            either("EXIT", "SUSPEND", handling.exits_after_pre_exec_tries),
        ),
        ("RERUNNABLE", either("yes", "no", handling.is_rerunnable)),
        ("MIG", handling.migration.map(minutes)),
        ("REQUEUE_EXIT_VALUES", handling.requeue_codes.as_ref().map(|it| it.text.clone())),
        ("SUCCESS_EXIT_VALUES", handling.success_codes.as_ref().map(|it| it.text.clone())),
        ("MAX_JOB_REQUEUE", handling.most_requeues.map(|it| it.to_string())),
        ("JOB_WARNING_ACTION", handling.warning_signal.as_ref().map(ToString::to_string)),
        ("JOB_ACTION_WARNING_TIME", handling.warning_lead.map(minutes)),
        ("JOB_IDLE", exceptions.idle.map(|share| share.0.to_string())),
        ("JOB_OVERRUN", exceptions.overrun.map(minutes)),
        ("JOB_UNDERRUN", exceptions.underrun.map(minutes)),
    ]
    .into_iter()
}

fn control(control: Option<&JobControl>) -> String {
    match control {
        Some(JobControl::Signal(name)) => format!("SIG{name}"),
        Some(JobControl::Command(command)) => command.to_str_lossy().into(),
        None => String::new(),
    }
}
