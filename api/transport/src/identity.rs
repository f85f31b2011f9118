//! Whom a certificate speaks for.

use muster_model::KeyFingerprint;
use sha2::{Digest, Sha256};
use time::OffsetDateTime;
use x509_parser::prelude::{AttributeTypeAndValue, FromDer, X509Certificate};

use crate::Error;

/// Decides which calls a certificate may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Replicates the log.
    Master,
    /// Runs jobs, and vouches for its users.
    Host,
    /// Holds a join token, and may only ask for a host's certificate.
    Joiner,
}

/// What a certificate says of its holder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// Its role, from the organisational unit.
    pub role: Role,
    /// Its name, from the common name.
    pub name: String,
    /// Its key, which stays the same when the certificate is renewed.
    pub key: KeyFingerprint,
    /// When the certificate runs out.
    pub expires: OffsetDateTime,
}

impl Role {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::Host => "host",
            Self::Joiner => "joiner",
        }
    }
}

impl Identity {
    /// Reads a certificate. That the authority signed it is for TLS to check.
    pub(crate) fn of(certificate: &[u8]) -> Result<Self, Error> {
        let (_, parsed) =
            X509Certificate::from_der(certificate).or(Err(Error::ForeignCertificate))?;
        let unit = first_text(parsed.subject().iter_organizational_unit())?;
        let role =
            [Role::Master, Role::Host, Role::Joiner].into_iter().find(|role| role.as_str() == unit);
        Ok(Self {
            role: role.ok_or(Error::ForeignCertificate)?,
            name: first_text(parsed.subject().iter_common_name())?.into(),
            key: fingerprint(parsed.public_key().raw),
            expires: parsed.validity().not_after.to_datetime(),
        })
    }
}

pub(crate) fn fingerprint(public_key_info: &[u8]) -> KeyFingerprint {
    KeyFingerprint(Sha256::digest(public_key_info).into())
}

fn first_text<'a>(
    mut attributes: impl Iterator<Item = &'a AttributeTypeAndValue<'a>>,
) -> Result<&'a str, Error> {
    attributes.next().and_then(|first| first.as_str().ok()).ok_or(Error::ForeignCertificate)
}
