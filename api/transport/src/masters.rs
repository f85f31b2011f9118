//! Finds the leader by asking each master in turn.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use muster_model::bounds;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::address_book::AddressBook;
use crate::services::cluster_client::ClusterClient;
use crate::{Credentials, Error, tls};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// An election takes a second or two, and deserves no warning.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Masters {
    credentials: Credentials,
    known: Mutex<(AddressBook, Arc<Round>)>,
}

/// The masters as they were known at one time.
#[derive(Default)]
struct Round {
    clients: Vec<(String, ClusterClient<Channel>)>,
    /// The position of the one to ask first.
    leader: AtomicUsize,
}

impl Masters {
    pub(crate) fn new(book: AddressBook, credentials: &Credentials) -> Self {
        let round = Round::default().followed_by(book.addresses(), credentials);
        Self { credentials: credentials.clone(), known: Mutex::new((book, round.into())) }
    }

    pub(crate) fn learn(&self, addresses: &[String]) -> Result<(), Error> {
        let (book, round) = &mut *self.known();
        if !book.learn(addresses) {
            return Ok(());
        }
        *round = round.followed_by(book.addresses(), &self.credentials).into();
        book.store()
    }

    /// Hangs up on the others, each of which would have to keep a connection to every host alive.
    fn keep_only(&self, leader: &str) {
        let (book, round) = &mut *self.known();
        let clients = round.clients.iter().filter(|(address, _)| address == leader).cloned();
        let only = Round { clients: clients.collect(), leader: 0.into() };
        *round = only.followed_by(book.addresses(), &self.credentials).into();
    }

    fn known(&self) -> MutexGuard<'_, (AddressBook, Arc<Round>)> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Repeats `call` until a leader answers it or refuses it for good.
    pub(crate) async fn call<Answer, Call>(
        &self,
        mut call: impl FnMut(ClusterClient<Channel>) -> Call,
    ) -> Result<Answer, Error>
    where
        Call: Future<Output = Result<Answer, Status>>,
    {
        let mut pause = FIRST_PAUSE;
        let (mut last_warning, mut has_searched) = (Instant::now(), false);
        loop {
            let round = self.known().1.clone();
            let first = round.leader.load(Ordering::Relaxed);
            let mut failures = Vec::new();
            for position in (first..round.clients.len()).chain(0..first) {
                let (address, client) = &round.clients[position];
                match call(client.clone()).await {
                    Ok(answer) => {
                        round.leader.store(position, Ordering::Relaxed);
                        if has_searched {
                            self.keep_only(address);
                        }
                        return Ok(answer);
                    }
                    Err(status) if is_lasting(&status) => {
                        return Err(Error::Refused(status.message().into()));
                    }
                    Err(status) => {
                        round.pass_over(position);
                        has_searched = true;
                        failures.push(format!("{address}: {}", root_cause(&status)));
                    }
                }
            }
            if last_warning.elapsed() > WARNING_INTERVAL {
                tracing::warn!("no master takes the call: {}", failures.join("; "));
                last_warning = Instant::now();
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}

impl Round {
    /// It keeps the connections that are still needed, and who led.
    fn followed_by(&self, addresses: Vec<String>, credentials: &Credentials) -> Self {
        let client = |address: String| {
            let kept = self.clients.iter().find(|(known, _)| *known == address).cloned();
            kept.unwrap_or_else(|| {
                let client = ClusterClient::new(tls::channel(&address, credentials));
                // Orders carry several jobs' scripts, and only a master can send them.
                let client = client.max_decoding_message_size(usize::MAX);
                (address, client.max_encoding_message_size(bounds::MESSAGE_BYTES + 1024))
            })
        };
        let led = self.clients.get(self.leader.load(Ordering::Relaxed)).map(|(address, _)| address);
        let leader = addresses.iter().position(|address| Some(address) == led).unwrap_or(0);
        Self { clients: addresses.into_iter().map(client).collect(), leader: leader.into() }
    }

    /// A master that hangs takes seconds to fail, and later calls should not begin with it.
    fn pass_over(&self, failed: usize) {
        let next = (failed + 1) % self.clients.len();
        let _ = self.leader.compare_exchange(failed, next, Ordering::Relaxed, Ordering::Relaxed);
    }
}

fn is_lasting(status: &Status) -> bool {
    matches!(
        status.code(),
        Code::PermissionDenied | Code::InvalidArgument | Code::OutOfRange | Code::Unimplemented
    )
}

/// What lies at the bottom of a failed call, such as a refused connection.
pub fn root_cause(status: &Status) -> String {
    let causes = std::iter::successors(std::error::Error::source(status), |cause| cause.source());
    causes.last().map_or_else(|| status.message().into(), ToString::to_string)
}
