//! A job's environment: the submitter's, with LSF's variables laid over it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::iter;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use muster_messages::Start;

use super::paths;

/// Names the job file, and so has a value that no other attempt has.
pub const FILE_VARIABLE: &str = "LSB_JOBFILENAME";

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Linux runs no program that has a variable of more than 128 KiB.
const LONGEST_HOST_LIST: usize = 100_000;

/// These describe one job or terminal, so they are wrong in a job that another job submitted.
const STALE_PREFIXES: [&str; 2] = ["LSB_SUB_", "LSB_DJOB_"];
const STALE_NAMES: [&str; 14] = [
    "LSB_AFFINITY_HOSTFILE",
    "LSB_EFFECTIVE_RSRCREQ",
    "LSB_ERRORFILE",
    "LSB_EXIT_PRE_ABORT",
    "LSB_EXIT_REQUEUE",
    "LSB_HOSTS",
    "LSB_INTERACTIVE",
    "LSB_JOBEXIT_STAT",
    "LSB_JOBINDEX_END",
    "LSB_JOBINDEX_STEP",
    "LSB_MCPU_HOSTS",
    "LSB_OUTPUTFILE",
    "LSB_RESTART",
    "TERM",
];

/// What only the execution host knows.
pub struct Surroundings<'a> {
    pub home: &'a Path,
    pub directory: &'a Path,
    pub file: &'a Path,
    pub envdir: &'a [u8],
    pub pid: u32,
}

type Variables = Vec<(&'static str, OsString)>;

pub fn of_job(start: &Start, surroundings: &Surroundings) -> BTreeMap<OsString, OsString> {
    let entries = start.environment.split_str(b"\0").filter_map(|entry| entry.split_once_str(b"="));
    let inherited = entries
        .filter(|(name, _)| !is_stale(name))
        .map(|(name, value)| (bytes(name), bytes(value)));
    let own = [identity(start), allocation(start), places(start, surroundings)].concat();
    iter::once(("PATH".into(), DEFAULT_PATH.into()))
        .chain(inherited)
        .chain(own.into_iter().map(|(name, value)| (name.into(), value)))
        .collect()
}

/// One host name for each slot.
pub fn slot_hosts(start: &Start) -> impl Iterator<Item = &str> {
    start.hosts.iter().flat_map(|share| iter::repeat_n(share.host.as_str(), share.slots as usize))
}

fn is_stale(name: &[u8]) -> bool {
    STALE_NAMES.iter().any(|stale| name == stale.as_bytes())
        || STALE_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

fn identity(start: &Start) -> Variables {
    let mut variables = vec![
        ("LSB_JOBID", text(start.job)),
        ("LSB_JOBINDEX", text(start.index)),
        ("LSB_JOBNAME", bytes(&start.name)),
        ("LSB_QUEUE", text(&start.queue)),
        ("LSB_PROJECT_NAME", text(&start.project)),
        ("LSB_EXEC_CLUSTER", text(&start.cluster)),
        ("LSB_SUB_HOST", text(&start.from_host)),
    ];
    variables.extend(["USER", "LSFUSER", "LSB_JOB_EXECUSER"].map(|name| (name, text(&start.user))));
    match start.index {
        0 => variables.push(("LSB_BATCH_JID", text(start.job))),
        index => variables.extend([
            ("LSB_BATCH_JID", format!("{}[{index}]", start.job).into()),
            ("LSB_JOBINDEX_END", text(start.index_end)),
            ("LSB_JOBINDEX_STEP", text(start.index_step)),
        ]),
    }
    variables
}

fn allocation(start: &Start) -> Variables {
    let slots: Vec<_> = slot_hosts(start).collect();
    let shares: Vec<_> =
        start.hosts.iter().map(|share| format!("{} {}", share.host, share.slots)).collect();
    let mut variables = vec![
        ("LSB_HOSTS", slots.join(" ").into()),
        ("LSB_MCPU_HOSTS", shares.join(" ").into()),
        ("LSB_DJOB_NUMPROC", text(slots.len())),
        ("LSB_MAX_NUM_PROCESSORS", text(start.max_slots)),
    ];
    variables.retain(|(_, value)| value.len() <= LONGEST_HOST_LIST);
    variables
}

fn places(start: &Start, surroundings: &Surroundings) -> Variables {
    let files = start.files.clone().unwrap_or_default();
    let host_file = paths::host_file(surroundings.file);
    let mut variables = vec![
        ("HOME", surroundings.home.into()),
        ("PWD", surroundings.directory.into()),
        ("LS_SUBCWD", bytes(&files.submit_directory)),
        ("LS_JOBPID", text(surroundings.pid)),
        ("LSF_ENVDIR", bytes(surroundings.envdir)),
        (FILE_VARIABLE, surroundings.file.into()),
        ("LSB_CHKFILENAME", surroundings.file.into()),
        ("LSB_DJOB_HOSTFILE", host_file.clone().into()),
        ("LSB_DJOB_RANKFILE", host_file.into()),
    ];
    variables.extend(
        files.output.map(|file| ("LSB_OUTPUTFILE", paths::output(start, &file, "out").into())),
    );
    variables.extend(
        files.error.map(|file| ("LSB_ERRORFILE", paths::output(start, &file, "err").into())),
    );
    variables
}

fn text(value: impl ToString) -> OsString {
    value.to_string().into()
}

fn bytes(value: &[u8]) -> OsString {
    OsStr::from_bytes(value).into()
}

#[cfg(test)]
mod tests {
    use muster_messages::HostShare;

    use super::*;

    fn value(start: &Start, name: &[u8]) -> Option<Vec<u8>> {
        let surroundings = Surroundings {
            home: Path::new("/home/ann"),
            directory: Path::new("/work"),
            file: Path::new("/spool/9.748"),
            envdir: b"/etc/muster",
            pid: 42,
        };
        of_job(start, &surroundings).get(&bytes(name)).map(|value| value.as_bytes().into())
    }

    fn inheriting(environment: &[u8]) -> Start {
        Start { job: 748, environment: environment.into(), ..Start::default() }
    }

    fn on_hosts(shares: &[(&str, u32)]) -> Start {
        let hosts = shares.iter().map(|&(host, slots)| HostShare { host: host.into(), slots });
        Start { hosts: hosts.collect(), ..inheriting(b"LSB_HOSTS=old\0") }
    }

    #[test]
    fn the_submitters_bytes_arrive_intact() {
        let start = inheriting(b"\xfe=\xff=\n\0BASH_FUNC_f%%=() { :\n}\0EMPTY=\0PATH=/mine\0");
        assert_eq!(value(&start, b"\xfe").unwrap(), b"\xff=\n");
        assert_eq!(value(&start, b"BASH_FUNC_f%%").unwrap(), b"() { :\n}");
        assert_eq!(value(&start, b"EMPTY").unwrap(), b"");
        assert_eq!(value(&start, b"PATH").unwrap(), b"/mine");
        assert_eq!(value(&inheriting(b""), b"PATH").unwrap(), DEFAULT_PATH.as_bytes());
    }

    #[test]
    fn nothing_of_a_submitting_job_survives() {
        let start = inheriting(
            b"LSB_JOBID=1\0HOME=/x\0LSB_JOBINDEX_END=9\0LSB_SUB_X=1\0LSB_DEFAULTQUEUE=q\0",
        );
        assert_eq!(value(&start, b"LSB_JOBID").unwrap(), b"748");
        assert_eq!(value(&start, b"HOME").unwrap(), b"/home/ann");
        assert_eq!(value(&start, b"LSB_JOBINDEX_END"), None);
        assert_eq!(value(&start, b"LSB_SUB_X"), None);
        assert_eq!(value(&start, b"LSB_DEFAULTQUEUE").unwrap(), b"q");
    }

    #[test]
    fn an_element_knows_its_range() {
        let start = Start { index: 3, index_end: 9, index_step: 2, ..inheriting(b"") };
        assert_eq!(value(&start, b"LSB_BATCH_JID").unwrap(), b"748[3]");
        assert_eq!(value(&start, b"LSB_JOBINDEX_END").unwrap(), b"9");
        assert_eq!(value(&start, b"LSB_JOBINDEX_STEP").unwrap(), b"2");
    }

    #[test]
    fn hosts_are_listed_by_slot_unless_that_would_stop_the_job_from_running() {
        let start = on_hosts(&[("h1", 2), ("h2", 1)]);
        assert_eq!(value(&start, b"LSB_HOSTS").unwrap(), b"h1 h1 h2");
        assert_eq!(value(&start, b"LSB_MCPU_HOSTS").unwrap(), b"h1 2 h2 1");
        assert_eq!(value(&start, b"LSB_DJOB_NUMPROC").unwrap(), b"3");
        assert_eq!(value(&start, b"LSB_DJOB_HOSTFILE").unwrap(), b"/spool/9.748.hostfile");
        let wide = on_hosts(&[("h1", 50_000)]);
        assert_eq!(value(&wide, b"LSB_HOSTS"), None);
        assert_eq!(value(&wide, b"LSB_MCPU_HOSTS").unwrap(), b"h1 50000");
    }
}
