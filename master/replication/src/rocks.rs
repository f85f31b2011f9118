//! The real disk.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rocksdb::{
    DB, DBCompressionType, DBRecoveryMode, IteratorMode, Options, ReadOptions, Snapshot,
    WriteBatch, WriteOptions,
};

use crate::{Disk, Durability, Error, Record, View, Write};

/// A RocksDB database.
///
/// The log and the records share one write-ahead log, of which a crash can cut off only the end.
/// That is what keeps an unsynced batch from outliving one that came before it.
pub struct RocksDisk(Arc<DB>);

self_cell::self_cell! {
    struct RocksView {
        owner: Arc<DB>,
        #[covariant]
        dependent: Snapshot,
    }
}

impl RocksDisk {
    /// Opens the database in `directory`, making it if there is none.
    pub fn create(directory: &Path) -> Result<Self, Error> {
        let mut options = options();
        options.create_if_missing(true);
        Ok(Self(DB::open(&options, directory)?.into()))
    }

    /// Opens the database in `directory`.
    pub fn open(directory: &Path) -> Result<Self, Error> {
        Ok(Self(DB::open(&options(), existing(directory)?)?.into()))
    }

    /// Whether a master could open the database in `directory`. Nothing is changed.
    pub fn is_whole(directory: &Path) -> bool {
        DB::open_for_read_only(&options(), directory, false).is_ok()
    }

    /// Reads the database as it is now, even while a master has it open, and up to any damage in its
    /// write-ahead log.
    pub fn open_read_only(directory: &Path) -> Result<Self, Error> {
        let mut options = options();
        options.set_wal_recovery_mode(DBRecoveryMode::PointInTime);
        Ok(Self(DB::open_for_read_only(&options, existing(directory)?, false)?.into()))
    }
}

fn existing(directory: &Path) -> Result<&Path, Error> {
    directory.join("CURRENT").exists().then_some(directory).ok_or(Error::Empty)
}

fn options() -> Options {
    let mut options = Options::default();
    options.set_compression_type(DBCompressionType::Lz4);
    // The default would drop all that follows a damaged record, acknowledged or not, and run on.
    options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
    options.set_write_buffer_size(32 << 20);
    // Each flush has keys from all over, so each merge rewrites the whole first level. That should
    // be no larger than the few flushes that go into it, which compress to a few megabytes each.
    options.set_max_bytes_for_level_base(16 << 20);
    options.set_target_file_size_base(16 << 20);
    options.set_level_zero_file_num_compaction_trigger(8);
    options.set_keep_log_file_num(4);
    options.set_max_log_file_size(16 << 20);
    options
}

impl Disk for RocksDisk {
    fn write(&self, batch: Vec<Write>, durability: Durability) -> Result<(), Error> {
        let mut writes = WriteBatch::default();
        for write in batch {
            match write {
                Write::Put(key, value) => writes.put(key, value),
                Write::Delete(key) => writes.delete(key),
                Write::DeleteRange(range) => writes.delete_range(range.start, range.end),
            }
        }
        let mut options = WriteOptions::default();
        options.set_sync(durability == Durability::Synced);
        Ok(self.0.write_opt(writes, &options)?)
    }

    fn view(&self) -> Box<dyn View> {
        Box::new(RocksView::new(self.0.clone(), |database| database.snapshot()))
    }
}

impl View for RocksView {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.borrow_dependent().get(key)?)
    }

    fn scan(&self, range: Range<Vec<u8>>) -> Box<dyn Iterator<Item = Result<Record, Error>> + '_> {
        let mut options = ReadOptions::default();
        options.set_iterate_range(range);
        options.fill_cache(false);
        let records = self.borrow_dependent().iterator_opt(IteratorMode::Start, options);
        Box::new(records.map(|record| Ok(record.map(|(key, value)| (key.into(), value.into()))?)))
    }

    fn bytes(&self, range: Range<Vec<u8>>) -> u64 {
        let range = rocksdb::Range::new(&range.start, &range.end);
        self.borrow_owner().get_approximate_sizes(&[range]).into_iter().sum()
    }
}
