//! Speaks to licence servers for the leader. They can hang, so each errand has its own thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use muster_leader::Removal;
use muster_ledger::Status;
use muster_model::ServiceDomain;

type Answer = Result<Status, String>;

/// What was last logged of each server, so that a lasting trouble is logged once.
#[derive(Clone, Default)]
pub(crate) struct Collectors(Arc<Mutex<HashMap<String, Vec<String>>>>);

impl Collectors {
    pub(crate) fn poll_aside(
        &self,
        domain: ServiceDomain,
        address: String,
        deliver: impl Fn(Answer) + Clone + Send + 'static,
    ) {
        let (collectors, deliver_from_thread) = (self.clone(), deliver.clone());
        let polling = move || {
            let answer = muster_collect::poll(&domain, &address).map_err(|error| error.to_string());
            collectors.log(format!("{address} of {}", domain.name), &answer);
            deliver_from_thread(answer);
        };
        if let Err(error) = thread::Builder::new().name("poll".into()).spawn(polling) {
            deliver(Err(format!("cannot start a thread for the poll: {error}")));
        }
    }

    fn log(&self, server: String, answer: &Answer) {
        let troubles: Vec<_> = match answer {
            Ok(status) => status.gap.iter().chain(&status.warnings).cloned().collect(),
            Err(why) => vec![why.clone()],
        };
        let mut logged = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = logged.insert(server.clone(), troubles.clone()).unwrap_or_default();
        for trouble in troubles.iter().filter(|trouble| !earlier.contains(trouble)) {
            tracing::warn!("licence server {server}: {trouble}");
        }
        if troubles.is_empty() && !earlier.is_empty() {
            tracing::info!("licence server {server} answers in full again");
        }
    }
}

pub(crate) fn remove_aside(Removal { domain, address, checkouts }: Removal) {
    let removing = move || {
        for (licence, checkout) in &checkouts {
            let whose = format!("{licence} of {}@{} from {address}", checkout.user, checkout.host);
            match muster_collect::remove(&domain, &address, licence, checkout) {
                Ok(()) => tracing::info!("removed {whose}"),
                Err(error) => tracing::warn!("cannot remove {whose}: {error}"),
            }
        }
    };
    if let Err(error) = thread::Builder::new().name("removal".into()).spawn(removing) {
        tracing::warn!("cannot start a thread to remove checkouts: {error}");
    }
}
