//! A daemon's key and certificates, ready for TLS.

use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::verifier::Verifier;
use crate::{Error, Identity, files};

pub(crate) const AUTHORITY_FILE: &str = "authority.der";
pub(crate) const CERTIFICATE_FILE: &str = "certificate.der";
pub(crate) const KEY_FILE: &str = "key.der";

/// All in DER.
pub(crate) struct Keys {
    pub(crate) authority: Vec<u8>,
    pub(crate) certificate: Vec<u8>,
    pub(crate) key: Vec<u8>,
}

/// What a daemon proves itself with. Clones share a renewal.
#[derive(Clone)]
pub struct Credentials(Arc<RwLock<Arc<Current>>>);

pub(crate) struct Current {
    pub(crate) identity: Identity,
    pub(crate) client: Arc<ClientConfig>,
    pub(crate) server: Arc<ServerConfig>,
    pub(crate) authority: CertificateDer<'static>,
    /// For calling another host, or a peer's master.
    pub(crate) peer: Arc<ClientConfig>,
}

impl Credentials {
    /// The credentials that a host got when it joined.
    pub fn open(directory: &Path) -> Result<Self, Error> {
        Self::new(&Keys {
            authority: files::read(&directory.join(AUTHORITY_FILE))?,
            certificate: files::read(&directory.join(CERTIFICATE_FILE))?,
            key: files::read(&directory.join(KEY_FILE))?,
        })
    }

    pub(crate) fn new(keys: &Keys) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add(keys.authority.clone().into())?;
        let roots = Arc::new(roots);
        let authority = CertificateDer::from(keys.authority.clone());
        let chain = vec![CertificateDer::from(keys.certificate.clone()), authority.clone()];
        let key = PrivateKeyDer::from(PrivatePkcs8KeyDer::from(keys.key.clone()));

        let provider = Arc::new(provider());
        let verifier =
            Arc::new(Verifier { own_authority: authority.clone(), provider: provider.clone() });
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.clone())
            .with_single_cert(chain.clone(), key.clone_key())?;
        server.alpn_protocols = vec![b"h2".into()];
        // A resumed session would skip the check that the certificate has not expired.
        server.send_tls13_tickets = 0;

        let mut client = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key)?;
        client.alpn_protocols.clone_from(&server.alpn_protocols);

        let mut peer = client.clone();
        peer.alpn_protocols.clear();
        peer.dangerous().set_certificate_verifier(verifier);

        let identity = Identity::of(&keys.certificate)?;
        let current = Current {
            identity,
            authority,
            client: client.into(),
            server: server.into(),
            peer: peer.into(),
        };
        Ok(Self(Arc::new(RwLock::new(current.into()))))
    }

    /// Whom they speak for.
    pub fn identity(&self) -> Identity {
        self.current().identity.clone()
    }

    /// Makes new connections use `renewed`.
    pub fn replace(&self, renewed: &Self) {
        let renewed = renewed.current();
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = renewed;
    }

    pub(crate) fn current(&self) -> Arc<Current> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// If it had P-384, a server would choose that whatever the order, and it costs more than all the
/// rest of a handshake.
#[expect(deprecated, reason = "ring builds with no cmake, also for other platforms")]
fn provider() -> CryptoProvider {
    use rustls::crypto::ring::{default_provider, kx_group};

    CryptoProvider { kx_groups: vec![kx_group::X25519], ..default_provider() }
}
