//! A join token: the authority's certificate, and a short-lived certificate with its key.
//!
//! So a token pins the authority and expires, and even a joining host speaks mutual TLS.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use time::OffsetDateTime;

use crate::credentials::Keys;
use crate::{Authority, Credentials, Error};

/// It also keeps a ticket from beginning like an option.
const TICKET_PREFIX: &str = "join.";

const DAMAGED: Error = Error::Token("is damaged or incomplete");

/// A token with the masters' addresses: all that a new machine has to be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JoinTicket {
    /// Where to ask.
    pub masters: Vec<String>,
    /// The token.
    pub token: String,
}

impl JoinTicket {
    /// Whether `authority` has issued it.
    pub fn is_from(&self, authority: &Authority) -> bool {
        decode(&self.token).is_ok_and(|keys| keys.authority == authority.keys().certificate)
    }

    /// What its holder proves itself with, unless it has expired.
    pub fn credentials(&self) -> Result<Credentials, Error> {
        let credentials = Credentials::new(&decode(&self.token)?).or(Err(DAMAGED))?;
        let is_good = credentials.identity().expires > OffsetDateTime::now_utc();
        is_good.then_some(credentials).ok_or(Error::Token("has expired"))
    }
}

impl fmt::Display for JoinTicket {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{TICKET_PREFIX}{}.{}", BASE64.encode(self.masters.join(" ")), self.token)
    }
}

impl FromStr for JoinTicket {
    type Err = Error;

    /// One that was mailed may have been broken into lines.
    fn from_str(text: &str) -> Result<Self, Error> {
        let text: String = text.split_whitespace().collect();
        let read = || {
            let (masters, token) = text.strip_prefix(TICKET_PREFIX)?.split_once('.')?;
            let masters = String::from_utf8(BASE64.decode(masters).ok()?).ok()?;
            Some(Self {
                masters: masters.split(' ').map(Into::into).collect(),
                token: token.into(),
            })
        };
        read().ok_or(DAMAGED)
    }
}

pub(crate) fn encode(keys: &Keys) -> String {
    [&keys.authority, &keys.certificate, &keys.key].map(|part| BASE64.encode(part)).join(".")
}

pub(crate) fn decode(token: &str) -> Result<Keys, Error> {
    let parts: Option<Vec<_>> =
        token.trim().split('.').map(|part| BASE64.decode(part).ok()).collect();
    let parts = parts.and_then(|parts| <[Vec<u8>; 3]>::try_from(parts).ok());
    let [authority, certificate, key] = parts.ok_or(DAMAGED)?;
    Ok(Keys { authority, certificate, key })
}
