//! The limits of a job other than run time and memory.

use serde::{Deserialize, Serialize};

use crate::{Size, SizeUnit};

/// One kind of limit. An amount of it is in seconds, in bytes, or a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum UsageLimit {
    /// Seconds of CPU time, of all the job's processes.
    Cpu,
    /// Bytes of memory and swap space, of all its processes.
    Swap,
    /// Bytes of each process's data.
    Data,
    /// Bytes of each process's stack.
    Stack,
    /// Bytes of a core file.
    Core,
    /// Bytes of any file that it writes.
    File,
    /// Processes at once.
    Processes,
    /// Threads at once.
    Threads,
}

impl UsageLimit {
    /// Every kind.
    pub const ALL: [Self; 8] = [
        Self::Cpu,
        Self::Swap,
        Self::Data,
        Self::Stack,
        Self::Core,
        Self::File,
        Self::Processes,
        Self::Threads,
    ];

    /// Its name in `lsb.queues`.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Cpu => "CPULIMIT",
            Self::Swap => "SWAPLIMIT",
            Self::Data => "DATALIMIT",
            Self::Stack => "STACKLIMIT",
            Self::Core => "CORELIMIT",
            Self::File => "FILELIMIT",
            Self::Processes => "PROCESSLIMIT",
            Self::Threads => "THREADLIMIT",
        }
    }

    /// Reads a size, with `unit` as the cluster's, or a whole number of seconds or things. Only a
    /// core file may be limited to nothing.
    pub fn parse(self, text: &str, unit: SizeUnit) -> Option<u64> {
        let amount = match self {
            Self::Cpu | Self::Processes | Self::Threads => text.parse().ok()?,
            Self::Data | Self::File => Size::parse_limit(text, SizeUnit::Kilo)?.0,
            Self::Swap | Self::Stack | Self::Core => Size::parse_limit(text, unit)?.0,
        };
        (amount > 0 || self == Self::Core).then_some(amount)
    }
}
