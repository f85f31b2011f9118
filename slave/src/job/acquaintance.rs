//! Spares a run of short jobs a lookup of their user each.

use std::time::{Duration, Instant};

use super::Notebook;
use crate::platform::Account;

/// For how long the slave goes by what the name service has said of a user.
pub const LOOKUP_LIFETIME: Duration = Duration::from_secs(1);

/// The account that a supervisor's jobs have last looked up, and when that job was launched.
#[derive(Default)]
pub struct Acquaintance {
    account: Option<(Instant, Account)>,
    asked: Option<Instant>,
}

impl Acquaintance {
    /// Called before each launch.
    pub fn recall(&mut self, user: &str) -> Option<Account> {
        self.asked = Some(Instant::now());
        let (found, account) = self.account.as_ref()?;
        (account.name() == user && found.elapsed() < LOOKUP_LIFETIME).then(|| account.clone())
    }

    pub fn learn(&mut self, notebook: &Notebook) {
        if let Some(found) = self.asked.zip(notebook.account.clone()) {
            self.account = Some(found);
        }
    }
}
