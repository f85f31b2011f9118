//! Hosts joining the cluster, renewing their certificates, and being shut out.

use muster_messages::NOT_JOINED;
use muster_model::HostName;
use muster_state::{Command, RequestKey, Verdict};

use super::proposals::Purpose;
use super::{Call, Leading};
use crate::rights::Caller;
use crate::{Action, CallId, Closing, HostProof};

const MOST_HOSTS: usize = 100_000;

impl Leading<'_> {
    pub(super) fn join(&mut self, call: CallId, proof: HostProof) -> Result<(), Closing> {
        let HostProof { name, key } = proof;
        let hosts = self.state.hosts();
        match hosts.get(&name) {
            Some(host) if host.key == key => self.certify(call),
            Some(_) => return Err(name_in_use(&name)),
            None if hosts.iter().len() >= MOST_HOSTS => {
                return Err(Closing::Denied(format!("The cluster has {MOST_HOSTS} hosts already")));
            }
            None => {
                self.keep(call, Call::Committing);
                self.propose(Command::Join { host: name.clone(), key }, Purpose::Join(call, name));
            }
        }
        Ok(())
    }

    /// A token for many hosts passes through many hands, so it gives no name that rights go with.
    pub(super) fn enlist(&mut self, call: CallId, proof: HostProof) -> Result<(), Closing> {
        if self.config().admin_hosts.contains(&proof.name) && proof.check(self.state).is_err() {
            return Err(Closing::Denied(format!(
                "Administrators work from <{0}>, so it needs a token of its own: muster readmit {0}",
                proof.name
            )));
        }
        self.join(call, proof)
    }

    pub(super) fn on_joined(&mut self, call: CallId, host: &HostName, verdict: Verdict) {
        match verdict {
            Verdict::Done => self.certify(call),
            _ => self.close(call, name_in_use(host)),
        }
    }

    pub(super) fn renew(&mut self, call: CallId, host: &HostProof) -> Result<(), Closing> {
        host.check(self.state).map(|()| self.certify(call))
    }

    pub(super) fn revoke(
        &mut self,
        call: CallId,
        caller: &Caller,
        request: RequestKey,
        name: &str,
    ) -> Result<(), String> {
        if !self.repeat_answer(call, &request) {
            self.check_administrator(caller)?;
            let host = name.parse().ok().filter(|host| self.state.hosts().get(host).is_some());
            let host = host.ok_or_else(|| format!("{name}: {NOT_JOINED}"))?;
            self.commit(call, Command::Revoke { request, host });
        }
        Ok(())
    }

    fn certify(&mut self, call: CallId) {
        self.forget(call);
        self.actions.push(Action::Certify(call));
    }
}

fn name_in_use(host: &HostName) -> Closing {
    Closing::Denied(format!("The name <{host}> is in use; revoke or readmit that host to free it"))
}
