//! Connections from one host's slave to another's.
//!
//! They are mutual TLS with no gRPC on top, so the kernel's windows give all the back-pressure.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustix::net::sockopt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::{DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::tls::{self, CONNECT_TIMEOUT};
use crate::{Credentials, Identity, Role};

/// A quiet connection is probed this often, which also keeps firewalls from forgetting it.
const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const MOST_PROBES: u32 = 3;

/// Connects to `address`, where the host with the fingerprint `key` must answer.
pub async fn dial(
    address: &str,
    key: &[u8],
    credentials: &Credentials,
) -> io::Result<impl AsyncRead + AsyncWrite + Unpin + use<>> {
    let connecting = async {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        keep_alive(&socket)?;
        let name = ServerName::from(socket.peer_addr()?.ip());
        TlsConnector::from(credentials.current().peer.clone()).connect(name, socket).await
    };
    let stream = timeout(CONNECT_TIMEOUT, connecting).await??;
    let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    match certificate.and_then(|certificate| Identity::of(certificate).ok()) {
        Some(identity) if identity.role == Role::Host && identity.key.0 == key => Ok(stream),
        _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "another host answers there")),
    }
}

/// Takes a connection that a host has dialled, and says which host.
pub async fn accept(
    socket: TcpStream,
    credentials: &Credentials,
) -> io::Result<(impl AsyncRead + AsyncWrite + Unpin + use<>, Identity)> {
    keep_alive(&socket)?;
    let connection = tls::handshake(socket, credentials).await?;
    match connection.identity.clone() {
        identity if identity.role == Role::Host => Ok((connection, identity)),
        _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "only hosts open streams")),
    }
}

fn keep_alive(socket: &TcpStream) -> io::Result<()> {
    sockopt::set_tcp_keepidle(socket, PROBE_INTERVAL)?;
    sockopt::set_tcp_keepintvl(socket, PROBE_INTERVAL)?;
    sockopt::set_tcp_keepcnt(socket, MOST_PROBES)?;
    Ok(sockopt::set_socket_keepalive(socket, true)?)
}

/// Checks the host that answers just as a host that calls is checked. Its certificate bears no
/// address, so [`dial`] then holds it to the key that the leader has named.
#[derive(Debug)]
pub(crate) struct MemberVerifier(pub(crate) Arc<dyn ClientCertVerifier>);

impl ServerCertVerifier for MemberVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.0.verify_client_cert(certificate, intermediates, now)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
