//! The very commands that LSF's clients send, with the answers read as each client reads them.

mod portals;
mod statistics;
mod workflows;

use muster_tests::{Cluster, JobId, Setup, gate};

/// What a client sees of four jobs: one succeeded, one failed, one was killed while it ran, and
/// one while it was pending.
const ENDINGS: [Option<&str>; 4] = [Some("DONE"), Some("EXIT"), Some("EXIT"), Some("EXIT")];

/// The same, for a client that asks only for unfinished jobs.
const GONE: [Option<&str>; 4] = [None; 4];

/// The code with which the second of those jobs exits.
const FAILURE: i32 = 3;

/// Three jobs can run at once, even if each takes a whole host. `lab` is an account for `-G`.
fn cluster() -> Cluster {
    let groups = "Begin UserGroup\nGROUP_NAME GROUP_MEMBER\nlab (all)\nEnd UserGroup";
    Setup::default().hosts(3).slots(2).file("lsb.users", groups).start()
}

/// Takes four jobs through their lives, and expects the client to see them end as `endings`.
///
/// `submit` gets shell text with no quotes or variables. `poll` gives the state that the client
/// finds for a job, if it finds one.
#[track_caller]
fn replay(
    cluster: &Cluster,
    submit: impl Fn(&str) -> JobId,
    poll: impl Fn(JobId) -> Option<String>,
    kill: impl Fn(JobId),
    endings: [Option<&str>; 4],
) -> [JobId; 4] {
    let home = cluster.directory().display();
    assert_eq!(poll(999), None, "on an empty cluster");
    cluster.ok("badmin qinact normal");
    let jobs = [(0, "go", 0), (1, "go", FAILURE), (2, "never", 0), (3, "never", 0)].map(
        |(number, file, code)| {
            let wait = gate(&format!("{home}/{file}"));
            submit(&format!("echo >{home}/began.{number}; {wait}; exit {code}"))
        },
    );
    let [.., running, pending] = jobs;
    assert_eq!(jobs.map(&poll), ["PEND"; 4].map(|state| Some(state.into())));
    kill(pending);

    cluster.ok("badmin qact normal");
    for (number, &job) in jobs[..3].iter().enumerate() {
        cluster.await_text(&format!("began.{number}"));
        assert_eq!(poll(job).as_deref(), Some("RUN"));
    }
    kill(running);
    cluster.write("go", "");
    jobs.iter().for_each(|job| drop(cluster.ending(job)));
    assert_eq!(jobs.map(&poll), endings.map(|state| state.map(String::from)));
    assert_eq!(cluster.fields(jobs[1], "exit_code"), FAILURE.to_string());
    assert!(!cluster.exists("began.3"));
    jobs
}

/// Gives `script` to `line` on its standard input, and returns what it printed.
#[track_caller]
fn pipe(cluster: &Cluster, line: &str, script: &str) -> String {
    cluster.write("piped.sh", script);
    cluster.ok(format!("{line} <piped.sh; status=$?; rm piped.sh; exit $status"))
}

/// Saves `script` under a name of its own, which it returns in full.
fn save(cluster: &Cluster, script: &str, mode: &str) -> String {
    let name = (0..).map(|number| format!("job{number}.sh")).find(|name| !cluster.exists(name));
    let path = cluster.directory().join(name.unwrap()).display().to_string();
    cluster.write(&path, script);
    cluster.ok(format!("chmod {mode} {path}"));
    path
}

/// The standard output of a `line` that may complain, but must exit with 0.
#[track_caller]
fn stdout(cluster: &Cluster, line: impl AsRef<str>) -> String {
    let ran = cluster.run(line.as_ref());
    assert_eq!(ran.code, 0, "{}: {ran:?}", line.as_ref());
    ran.stdout
}

/// For the clients that take the second word of what `bsub` prints.
#[track_caller]
fn second_word(said: &str) -> JobId {
    said.split(' ').nth(1).unwrap().trim_matches(['<', '>']).parse().unwrap()
}

/// For those that look for the sentence.
#[track_caller]
fn announced(said: &str) -> JobId {
    between(said, "Job <", "> is submitted").unwrap().parse().unwrap()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// The word in `column` of the line whose first word is `job`.
fn column_of(text: &str, job: JobId, column: usize) -> Option<String> {
    let mut rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    Some(rows.find(|words| words.first() == Some(&job.to_string().as_str()))?[column].into())
}

/// Most clients kill like this, and take a complaint as a failure.
fn bkill(cluster: &Cluster) -> impl Fn(JobId) {
    |job| {
        assert_eq!(cluster.ok(format!("bkill {job}")), format!("Job <{job}> is being terminated\n"))
    }
}
