//! Who gets through to a master, and as whom.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use muster_messages::CertificateRequest;
use muster_transport::services::cluster_client::ClusterClient;
use muster_transport::{Authority, Credentials, Error, LeaderClient, Role, SigningRequest};
use rcgen::{CertificateParams, DnType, KeyPair};
use time::OffsetDateTime;

use crate::mock::MockMaster;

/// Also ends a join that never gets through.
const LIFETIME: Duration = Duration::from_secs(60);

async fn join(master: &MockMaster, token: &str) -> Result<Credentials, Error> {
    let (masters, directory) = ([master.address.clone()], master.path("node1"));
    muster_transport::join(&masters, token, &"node1".parse().unwrap(), &directory).await?;
    Credentials::open(&directory)
}

fn token_of(master: &MockMaster) -> String {
    master.authority().join_token(&"node1".parse().unwrap(), LIFETIME).unwrap()
}

/// Trusts the authority of one token, and shows the certificate of another. It lets a test fail one
/// end's check while the other's would pass.
fn credentials(trusted: &str, shown: &str) -> Credentials {
    let directory = tempfile::tempdir().unwrap();
    let parts = trusted.split('.').take(1).chain(shown.split('.').skip(1));
    for (name, part) in ["authority.der", "certificate.der", "key.der"].into_iter().zip(parts) {
        fs::write(directory.path().join(name), BASE64.decode(part).unwrap()).unwrap();
    }
    Credentials::open(directory.path()).unwrap()
}

/// Whether one call, on a new connection, reaches the master's service.
async fn gets_through(master: &MockMaster, credentials: &Credentials) -> bool {
    let before = master.callers().len();
    let mut client = ClusterClient::new(muster_transport::channel(&master.address, credentials));
    client.certify(CertificateRequest::default()).await.unwrap_err();
    master.callers().len() > before
}

fn open_to_others(directory: &Path) -> Vec<String> {
    let files = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let paths = files.chain([directory.to_owned()]);
    let open = paths.filter(|path| path.metadata().unwrap().permissions().mode() & 0o077 != 0);
    open.map(|path| path.display().to_string()).collect()
}

#[tokio::test]
async fn the_master_sees_each_callers_role_and_name() {
    let master = MockMaster::start().await;
    let host = join(&master, &token_of(&master)).await.unwrap();
    assert!(gets_through(&master, &host).await);
    let reopened = Authority::open(&master.path("authority")).unwrap();
    assert!(gets_through(&master, &reopened.master_credentials("master2").unwrap()).await);

    let callers = master.callers();
    let seen: Vec<_> = callers.iter().map(|caller| (caller.role, caller.name.as_str())).collect();
    assert_eq!(seen, [(Role::Joiner, "node1"), (Role::Host, "node1"), (Role::Master, "master2")]);
    assert_eq!(callers[1], host.identity());
}

#[tokio::test]
async fn a_host_keeps_its_key_when_it_renews_or_joins_again() {
    let master = MockMaster::start().await;
    let key = join(&master, &token_of(&master)).await.unwrap().identity().key;
    let (masters, directory) = ([master.address.clone()], master.path("node1"));
    let certificate = || fs::read(directory.join("certificate.der")).unwrap();
    let first = certificate();

    LeaderClient::open(&masters, &directory).unwrap().renew_certificate().await.unwrap();
    assert_ne!(certificate(), first);
    assert_eq!(Credentials::open(&directory).unwrap().identity().key, key);
    assert_eq!(join(&master, &token_of(&master)).await.unwrap().identity().key, key);
}

#[tokio::test]
async fn keys_are_for_their_owner_alone() {
    let master = MockMaster::start().await;
    join(&master, &token_of(&master)).await.unwrap();
    for directory in ["authority", "node1"] {
        assert_eq!(open_to_others(&master.path(directory)), [""; 0]);
    }
}

#[tokio::test]
async fn both_ends_insist_on_their_own_authority() {
    let (master, stranger) = (MockMaster::start().await, MockMaster::start().await);
    let (ours, theirs) = (token_of(&master), token_of(&stranger));
    assert!(gets_through(&master, &credentials(&ours, &ours)).await);
    assert!(!gets_through(&master, &credentials(&ours, &theirs)).await, "the master's check");
    assert!(!gets_through(&master, &credentials(&theirs, &ours)).await, "the token's pin");
}

#[tokio::test]
async fn both_ends_refuse_a_token_that_has_expired() {
    let master = MockMaster::start().await;
    let token = master.authority().join_token(&"node1".parse().unwrap(), Duration::ZERO).unwrap();
    let expired = credentials(&token, &token);
    // A certificate is good to the end of its last second.
    while OffsetDateTime::now_utc() <= expired.identity().expires + Duration::from_secs(1) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(matches!(join(&master, &token).await, Err(Error::Token("has expired"))));
    assert!(!gets_through(&master, &expired).await);
}

#[tokio::test]
async fn a_damaged_token_is_refused_and_leaves_nothing() {
    let master = MockMaster::start().await;
    let token = token_of(&master);
    let (without_key, _) = token.rsplit_once('.').unwrap();
    for damaged in ["", without_key, &format!("{token}!")] {
        let refusal = join(&master, damaged).await;
        assert!(matches!(refusal, Err(Error::Token("is damaged or incomplete"))));
    }
    assert!(!master.path("node1").exists());
}

#[tokio::test]
async fn a_signing_request_cannot_choose_its_role_or_name() {
    let master = MockMaster::start().await;
    join(&master, &token_of(&master)).await.unwrap();
    let directory = master.path("node1");
    let key = KeyPair::try_from(fs::read(directory.join("key.der")).unwrap()).unwrap();
    let mut wishes = CertificateParams::default();
    wishes.distinguished_name.push(DnType::OrganizationalUnitName, "master");
    wishes.distinguished_name.push(DnType::CommonName, "master1");
    let request = SigningRequest::parse(wishes.serialize_request(&key).unwrap().der()).unwrap();

    let granted = master.authority().certify_host(&"node2".parse().unwrap(), &request).unwrap();
    fs::write(directory.join("certificate.der"), granted).unwrap();
    let identity = Credentials::open(&directory).unwrap().identity();
    assert_eq!((identity.role, identity.name.as_str()), (Role::Host, "node2"));
    assert_eq!(identity.key, request.key());
}
