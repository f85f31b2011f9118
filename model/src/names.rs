//! Typed names. They are cheap to clone, since every job holds several.

use core::net::IpAddr;
use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const LONGEST_NAME: usize = 512;

/// Text that cannot be a name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a valid {kind} name")]
pub struct NameError {
    kind: &'static str,
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $normalise:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                $normalise(text)
                    .filter(|name| (1..=LONGEST_NAME).contains(&name.len()))
                    .map(Self)
                    .ok_or(NameError { kind: $kind })
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

name! {
    /// An account, by the name that NSS gives it. Numeric ids differ between hosts.
    UserName, "user", printable
}
name! {
    /// A project to which jobs are charged.
    ProjectName, "project", printable
}
name! {
    /// A queue.
    QueueName, "queue", word
}
name! {
    /// A group of users or of hosts, or a host partition.
    GroupName, "group", printable
}
name! {
    /// An application profile.
    ApplicationName, "application", word
}
name! {
    /// A service class.
    ServiceClassName, "service class", word
}
name! {
    /// An advance reservation.
    ReservationName, "reservation", printable
}
name! {
    /// A resource that the site defines.
    ResourceName, "resource", identifier
}
name! {
    /// A service domain: some licence servers.
    DomainName, "service domain", word
}
name! {
    /// A cluster.
    ClusterName, "cluster", word
}
name! {
    /// A host, by its short name in lower case, so that `N1`, `n1` and `n1.example.com` are equal.
    HostName, "host", short_host
}
name! {
    /// A signal, without `SIG`, such as `TERM`. Numbers differ between platforms.
    SignalName, "signal", signal
}

name! {
    /// A job group, such as `/chip/regress`, with no slash at its end.
    JobGroupName, "job group", group_path
}

impl HostName {
    /// This host of another cluster, as `host@cluster`. No host of this one has such a name.
    #[must_use]
    pub fn at(&self, cluster: &ClusterName) -> Self {
        Self(format!("{self}@{cluster}").into())
    }

    /// Its cluster, if that is another.
    pub fn cluster(&self) -> Option<&str> {
        self.0.split_once('@').map(|(_, cluster)| cluster)
    }
}

impl UserName {
    /// Stands for whoever gives orders in another cluster, other than a job's owner.
    pub fn administrator_of(cluster: &ClusterName) -> Self {
        Self(format!("administrator@{cluster}").into())
    }
}

impl JobGroupName {
    /// Itself, and then each group above it.
    pub fn lineage(&self) -> impl Iterator<Item = Self> {
        let above = self.0.rmatch_indices('/').filter(|(end, _)| *end > 0);
        [self.clone()].into_iter().chain(above.map(|(end, _)| Self(self.0[..end].into())))
    }

    /// Whether it is the group `path` or lies below it. Every group lies below the empty path.
    pub fn is_within(&self, path: &str) -> bool {
        self.0.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

fn group_path(text: &str) -> Option<Arc<str>> {
    let path = text.trim_end_matches('/');
    let is_sound = path.starts_with('/') && !path.contains("//");
    printable(path).filter(|_| is_sound && !path.contains(char::is_whitespace))
}

fn printable(text: &str) -> Option<Arc<str>> {
    (!text.contains(char::is_control)).then(|| text.into())
}

fn word(text: &str) -> Option<Arc<str>> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    (!text.starts_with('.') && text.bytes().all(allowed)).then(|| text.into())
}

fn identifier(text: &str) -> Option<Arc<str>> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let begins_well = !text.starts_with(|first: char| first.is_ascii_digit());
    (begins_well && text.bytes().all(allowed)).then(|| text.into())
}

fn short_host(text: &str) -> Option<Arc<str>> {
    if text.parse::<IpAddr>().is_ok() {
        return Some(text.into());
    }
    word(text)?;
    Some(text.split('.').next()?.to_ascii_lowercase().into())
}

fn signal(text: &str) -> Option<Arc<str>> {
    let upper = word(text)?.to_ascii_uppercase();
    Some(upper.strip_prefix("SIG").unwrap_or(&upper).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_full_and_upper_case_names_are_one_host() {
        for spelling in ["node1", "NODE1", "node1.example.com", "Node1.EXAMPLE.com."] {
            assert_eq!(spelling.parse::<HostName>().unwrap().as_str(), "node1");
        }
        assert_eq!("10.1.2.3".parse::<HostName>().unwrap().as_str(), "10.1.2.3");
    }

    #[test]
    fn names_cannot_hold_paths_or_line_breaks() {
        for text in ["", "..", "a/b", "a b", "a\nb"] {
            assert!(text.parse::<HostName>().is_err(), "{text:?}");
            assert!(text.parse::<ClusterName>().is_err(), "{text:?}");
        }
        assert!("a\nb".parse::<UserName>().is_err());
        assert!(r"CORP\ann".parse::<UserName>().is_ok());
    }
}
