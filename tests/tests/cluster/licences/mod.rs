//! Licence scheduling, against a server from which real processes check out.

mod contention;
mod preemption;
mod sources;
mod stand_in;

use muster_tests::{Cluster, JobId, LicenceServer, Setup, Shell, wait_until};

const ONE_TOKEN: &str = "-R 'rusage[sim=1]'";

/// A cluster that schedules the feature `sim` of a server.
struct Farm {
    cluster: Cluster,
    /// It and its jobs can run `"$TOOL"`.
    shell: Shell,
    server: LicenceServer,
}

fn section(name: &str, body: &str) -> String {
    format!("Begin {name}\n{}\nEnd {name}\n", body.replace("; ", "\n"))
}

/// An `lsf.licensescheduler` with these lines in its one domain, `Lan`, and its one feature.
fn licence_file(domain: &str, feature: &str) -> String {
    let feature = if feature.is_empty() { "DISTRIBUTION = Lan(default 1)" } else { feature };
    [
        section("Parameters", "LM_STAT_INTERVAL = 0.2; LM_REMOVE_INTERVAL = 0"),
        section("Projects", "PROJECTS; cpu; gpu; io; default"),
        section("ServiceDomain", &format!("NAME = Lan; {domain}")),
        section("Feature", &format!("NAME = sim; {feature}")),
    ]
    .concat()
}

fn domain_of(server: &LicenceServer) -> String {
    let directory = LicenceServer::directory();
    format!("LIC_SERVERS = (({})); LMSTAT_PATH = {}", server.address(), directory.display())
}

/// Enough slots that only tokens hold a job back.
fn roomy() -> Setup {
    Setup::default().slots(16)
}

#[track_caller]
fn write_licence_file(cluster: &Cluster, text: &str) {
    cluster.write(cluster.home().join("lsf/conf/lsf.licensescheduler"), text);
}

#[track_caller]
fn await_reason(shell: &Shell, job: JobId) {
    wait_until("a reason that names the feature", || {
        shell.fields(job, "pend_reason").contains("sim")
    });
}

/// `TOTAL_INUSE`, `TOTAL_RESERVE`, `TOTAL_FREE` and `OTHERS`, as `blstat` shows them.
#[track_caller]
fn totals(shell: &Shell) -> [u32; 4] {
    let text = shell.ok("blstat -t sim");
    ["TOTAL_INUSE:", "TOTAL_RESERVE:", "TOTAL_FREE:", "OTHERS:"].map(|label| {
        let count = text.split_whitespace().skip_while(|word| *word != label).nth(1);
        count.and_then(|it| it.parse().ok()).unwrap_or_else(|| panic!("no {label} in:\n{text}"))
    })
}

#[track_caller]
fn await_totals(shell: &Shell, expected: [u32; 4]) {
    wait_until(&format!("blstat to show {expected:?}"), || totals(shell) == expected);
}

impl Farm {
    /// With a `server` of these arguments, and these lines in the `feature`.
    #[track_caller]
    fn start(setup: Setup, server: &str, feature: &str) -> Self {
        let server = LicenceServer::start(server);
        let file = licence_file(&domain_of(&server), feature);
        Self::around(setup.file("lsf.licensescheduler", &file).start(), server)
    }

    fn around(cluster: Cluster, server: LicenceServer) -> Self {
        Self { shell: server.equip(&cluster), cluster, server }
    }

    /// Submits a job that wants one token. Its tool runs with `arguments` until [`Farm::finish`].
    #[track_caller]
    fn submit(&self, options: &str, arguments: &str) -> JobId {
        let tool = format!("exec \"$TOOL\" sim --until end.$LSB_JOBID {arguments}");
        let command = format!("echo $$ >pid.$LSB_JOBID; {tool} >>said.$LSB_JOBID");
        self.shell.submit(format!("{ONE_TOKEN} {options} '{command}'"))
    }

    /// The same, and waits until the master has seen its checkout.
    #[track_caller]
    fn start_holder(&self, options: &str, arguments: &str) -> JobId {
        let job = self.submit(options, arguments);
        self.await_said(job, &["checked out"]);
        self.server.await_poll("answered");
        job
    }

    /// Waits until the tool of `job` has printed just these `lines`.
    #[track_caller]
    fn await_said(&self, job: JobId, lines: &[&str]) {
        let expected: String = lines.iter().map(|line| format!("{line}\n")).collect();
        self.shell.await_output(&format!("cat said.{job} 2>/dev/null || true"), &expected);
    }

    /// Lets `job` end, which it must do well.
    #[track_caller]
    fn finish(&self, job: JobId) {
        self.shell.write(format!("end.{job}"), "");
        self.shell.output(job);
    }
}
