//! A backup file: gzip, whose checksum covers it all, around a header, the records and an end mark.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use muster_model::Timestamp;
use muster_replication::{Records, ReplicaId};
use muster_transport::Authority;
use serde::{Deserialize, Serialize};

use crate::configuration::wall_time;
use crate::vitals::Vitals;

/// Its number is that of this layout. The records have a version of their own.
const MAGIC: &[u8; 16] = b"muster backup 1\n";

/// All that a backup holds beside the records.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub(super) taken: Timestamp,
    pub(super) highest_master: ReplicaId,
    pub(super) addresses: Vec<String>,
    pub(super) authority_key: BString,
    pub(super) authority_certificate: BString,
}

/// `None` is the end mark.
type Item = Option<(BString, BString)>;

impl Header {
    /// It must be made before the records are taken, so that it claims nothing that they lack.
    pub(crate) fn now(vitals: &Vitals, authority: &Authority) -> Self {
        let (keys, highest_master) = (authority.keys(), vitals.membership.borrow().highest);
        Self {
            taken: wall_time(),
            highest_master,
            addresses: vitals.addresses(),
            authority_key: keys.key.into(),
            authority_certificate: keys.certificate.into(),
        }
    }
}

pub(crate) fn write(header: Header, records: &Records, file: impl Write) -> Result<()> {
    let mut stream = BufWriter::new(GzEncoder::new(file, Compression::fast()));
    stream.write_all(MAGIC)?;
    rmp_serde::encode::write_named(&mut stream, &header)?;
    for record in records.from(&[]) {
        let (key, value) = record?;
        rmp_serde::encode::write(&mut stream, &Item::Some((key.into(), value.into())))?;
    }
    rmp_serde::encode::write(&mut stream, &Item::None)?;
    Ok(stream.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.flush()?)
}

/// Hands over each record, in order. They are known to be whole only when this returns.
pub(super) fn read(
    path: &Path,
    mut take: impl FnMut(Vec<u8>, Vec<u8>) -> Result<()>,
) -> Result<Header> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut stream, mut magic) = (BufReader::new(GzDecoder::new(file)), [0; MAGIC.len()]);
    if stream.read_exact(&mut magic).is_err() || magic != *MAGIC {
        bail!("{} is not a backup that this release of Muster can read", path.display());
    }
    let damaged = || format!("the backup {} is damaged or cut short", path.display());
    let header = rmp_serde::from_read(&mut stream).with_context(damaged)?;
    while let Some((key, value)) =
        rmp_serde::from_read::<_, Item>(&mut stream).with_context(damaged)?
    {
        take(key.into(), value.into()).with_context(|| format!("in {}", path.display()))?;
    }
    // The checksum is compared only at the end of the stream.
    ensure!(stream.read(&mut [0]).with_context(damaged)? == 0, damaged());
    Ok(header)
}
