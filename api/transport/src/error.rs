//! What can go wrong with a link or its credentials.

use std::io;
use std::path::{Path, PathBuf};

/// A failure that trying again will not mend.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The leader said no, for this reason.
    #[error("{0}")]
    Refused(String),
    /// A file of the credentials cannot be read or written.
    #[error("cannot use {path}: {cause}")]
    File {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The join token cannot be used, for this reason.
    #[error("the join token {0}")]
    Token(&'static str),
    /// A certificate does not name a role and a holder.
    #[error("the certificate is not one of Muster's")]
    ForeignCertificate,
    /// A key or certificate cannot be made or read.
    #[error("bad key or certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    /// A key and its certificates do not fit together.
    #[error("bad credentials: {0}")]
    Tls(#[from] rustls::Error),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
