//! Which programs are run for each kind of server, and what their endings mean.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use muster_ledger::{Checkout, Handle, Status};
use muster_model::{Collector, ServiceDomain};
use subprocess::Exec;

use crate::run::{Ran, run};
use crate::text::{Answer, excerpt, note_gap};
use crate::{CollectError, read_lmstat, read_rlmstat, read_site_status};

/// A vendor's program that has every verb, or else the programs named after the verbs.
struct Utility<'a> {
    name: &'static str,
    /// Without one it is on the `PATH`.
    directory: Option<&'a Path>,
}

/// Asks the server at `address` in `domain` what it has, and who holds it.
pub fn poll(domain: &ServiceDomain, address: &str) -> Result<Status, CollectError> {
    let arguments = ["-a", "-c", address];
    match &domain.collector {
        Collector::FlexNet(directory) => {
            let utility = Utility::new("lmutil", directory.as_deref());
            vendors_status(&utility.run(domain, "lmstat", &arguments)?, read_lmstat)
        }
        Collector::Rlm(directory) => {
            let utility = Utility::new("rlmutil", directory.as_deref());
            vendors_status(&utility.run(domain, "rlmstat", &arguments)?, read_rlmstat)
        }
        Collector::Site { status, .. } => read_site_status(&shell(domain, address, status, &[])?),
    }
}

/// Has the server at `address` take back one `checkout` of `licence`. Only a later poll proves
/// that it did.
pub fn remove(
    domain: &ServiceDomain,
    address: &str,
    licence: &str,
    checkout: &Checkout,
) -> Result<(), CollectError> {
    let Handle { host, port, vendor, id } = &checkout.handle;
    match &domain.collector {
        Collector::FlexNet(directory) => {
            let [licence, host, port, id] = operands([licence, host, port, id])?;
            let arguments = ["-c", address, "-h", licence, host, port, id];
            let utility = Utility::new("lmutil", directory.as_deref());
            vendors_verdict(&utility.run(domain, "lmremove", &arguments)?)
        }
        Collector::Rlm(directory) => {
            let arguments = operands([host, port, vendor, id])?;
            let utility = Utility::new("rlmutil", directory.as_deref());
            vendors_verdict(&utility.run(domain, "rlmremove", &arguments)?)
        }
        Collector::Site { remove: None, .. } => {
            Err(CollectError::Unremovable("the domain has no MUSTER_REMOVE_COMMAND".into()))
        }
        Collector::Site { remove: Some(line), .. } => {
            let variables = [
                ("MUSTER_LICENCE_NAME", licence),
                ("MUSTER_LICENCE_USER", &checkout.user),
                ("MUSTER_LICENCE_HOST", &checkout.host),
                ("MUSTER_LICENCE_HANDLE", id),
            ];
            shell(domain, address, line, &variables).map(drop)
        }
    }
}

impl<'a> Utility<'a> {
    fn new(name: &'static str, directory: Option<&'a Vec<u8>>) -> Self {
        Self { name, directory: directory.map(|bytes| Path::new(OsStr::from_bytes(bytes))) }
    }

    fn run(&self, domain: &ServiceDomain, verb: &str, rest: &[&str]) -> Result<Ran, CollectError> {
        let command = match (self.find(self.name), self.find(verb)) {
            (Some(program), _) => Exec::cmd(program).arg(verb),
            (None, Some(program)) => Exec::cmd(program),
            (None, None) => {
                let place = self.directory.unwrap_or(Path::new("the master's PATH")).display();
                let program = format!("{} or {verb}", self.name);
                let cause = format!("neither is in {place}");
                return Err(CollectError::CannotRun { program, cause });
            }
        };
        run(command.args(rest.iter().copied()), verb, domain.timeout)
    }

    fn find(&self, program: &str) -> Option<PathBuf> {
        let directories = match self.directory {
            Some(directory) => vec![directory.to_owned()],
            None => env::split_paths(&env::var_os("PATH")?).filter(|it| it.is_absolute()).collect(),
        };
        directories.iter().map(|directory| directory.join(program)).find(|path| path.is_file())
    }
}

/// These came from a server's answer, so none may pass for an option.
fn operands<const COUNT: usize>(words: [&str; COUNT]) -> Result<[&str; COUNT], CollectError> {
    let is_unfit = |word: &&str| word.is_empty() || word.starts_with('-');
    match words.into_iter().find(is_unfit) {
        Some(word) => Err(CollectError::Unremovable(format!("it is named by {:?}", excerpt(word)))),
        None => Ok(words),
    }
}

/// The vendors' exit codes say little: one server of a triad that is down may give a failure, and
/// all three a success. So the text decides.
fn vendors_status(
    ran: &Ran,
    read: fn(&[u8]) -> Result<Status, CollectError>,
) -> Result<Status, CollectError> {
    match read(&ran.output) {
        Ok(mut status) if !ran.status.success() => {
            note_gap(&mut status, &format!("the command ended with {}", ran.status));
            Ok(status)
        }
        Err(CollectError::Empty | CollectError::NoStatus(_))
            if !ran.status.success() || !ran.complaint.trim_ascii().is_empty() =>
        {
            Err(ran.failure())
        }
        read => read,
    }
}

/// A refusal shows in the exit code, or only as an error number such as `(-64,200)`.
fn vendors_verdict(ran: &Ran) -> Result<(), CollectError> {
    let is_refusal = |line: &str| line.contains("(-") || line.starts_with("Error");
    let refuses = |bytes| Answer::new(bytes).lines().any(is_refusal);
    if ran.status.success() && !refuses(&ran.output) && !refuses(&ran.complaint) {
        return Ok(());
    }
    Err(ran.failure())
}

/// What a site's `line` prints, if it succeeds. Its facts are in variables, so they stay text.
fn shell(
    domain: &ServiceDomain,
    address: &str,
    line: &[u8],
    variables: &[(&str, &str)],
) -> Result<Vec<u8>, CollectError> {
    let command = Exec::cmd("/bin/sh").arg("-c").arg(OsStr::from_bytes(line));
    let command = command.env("MUSTER_LICENCE_DOMAIN", domain.name.as_str());
    let command = command.env("MUSTER_LICENCE_SERVER", address).env_extend(variables.to_vec());
    let ran = run(command, "/bin/sh", domain.timeout)?;
    if ran.status.success() { Ok(ran.output) } else { Err(ran.failure()) }
}
