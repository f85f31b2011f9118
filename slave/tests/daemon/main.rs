//! A real slave and real processes, under a mock leader on loopback that sends any orders.
//!
//! The slave runs its own program for launchers and keepers, so this one stands in for it.

mod elims;
mod host;
mod leader;
mod load;
mod recall;
mod suspension;

use std::path::Path;
use std::process::ExitCode;
use std::{env, io};

use libtest_mimic::{Arguments, Trial};
use muster_slave::{KEEPER_VERB, LAUNCHER_VERB, Options};

/// Lists a module's tests.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] =
            &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}
pub(crate) use tests;

const SLAVE_VERB: &str = "be-the-slave";
const STOP_VERB: &str = "stop-jobs";

fn main() -> anyhow::Result<ExitCode> {
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [KEEPER_VERB, program] => return muster_slave::run_keeper(Path::new(program)),
        [LAUNCHER_VERB, spool] => muster_slave::run_launcher(Path::new(spool))?,
        [STOP_VERB, directory] => muster_slave::stop_jobs(Path::new(directory))?,
        [SLAVE_VERB, directory, master] => muster_slave::run(&Options {
            name: host::NAME.parse()?,
            directory: directory.into(),
            envdir: directory.into(),
            masters: vec![master.into()],
            socket: Some(Path::new(directory).join("socket")),
            listening: muster_slave::Listening::default(),
        })?,
        _ => return Ok(run_tests()),
    }
    Ok(ExitCode::SUCCESS)
}

fn run_tests() -> ExitCode {
    let trial = |&(name, test): &(&str, fn())| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let trials = [elims::TESTS, load::TESTS, recall::TESTS, suspension::TESTS].concat();
    libtest_mimic::run(&Arguments::from_args(), trials.iter().map(trial).collect()).exit_code()
}
