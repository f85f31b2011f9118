//! A join token: the authority's certificate, and a short-lived certificate with its key.
//!
//! So a token pins the authority and expires, and even a joining host speaks mutual TLS.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;

use crate::Error;
use crate::credentials::Keys;

pub(crate) fn encode(keys: &Keys) -> String {
    [&keys.authority, &keys.certificate, &keys.key].map(|part| BASE64.encode(part)).join(".")
}

pub(crate) fn decode(token: &str) -> Result<Keys, Error> {
    let parts: Option<Vec<_>> =
        token.trim().split('.').map(|part| BASE64.decode(part).ok()).collect();
    let parts = parts.and_then(|parts| <[Vec<u8>; 3]>::try_from(parts).ok());
    let [authority, certificate, key] = parts.ok_or(Error::Token("is damaged or incomplete"))?;
    Ok(Keys { authority, certificate, key })
}
