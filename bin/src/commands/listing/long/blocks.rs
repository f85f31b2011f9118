//! The blocks that both `bjobs -l` and `bhist -l` have.

use muster_messages::UsageLimit::{Core, Cpu, Data, File, Processes, Stack, Swap, Threads};
use muster_model::Size;

use super::Writer;
use crate::commands::format::sizes;

impl Writer<'_> {
    pub fn limits(&mut self) {
        let (row, job) = (self.row, self.row.job);
        let time = |seconds: u64| {
            let usual = format!("{:.1} min", seconds as f64 / 60.0);
            format!(
                "{} of {}",
                row.style.length(seconds.saturating_mul(1000), usual),
                row.timing_host()
            )
        };
        let size = |bytes| format!("{:>8}", sizes::limit(Size(bytes)));
        let count = |count: u64| format!("{count:>8}");
        let limits = [
            ("CPULIMIT", row.limit(Cpu).map(time)),
            ("RUNLIMIT", job.run_limit_seconds.map(time)),
            ("RUNTIME", job.estimate_seconds.map(time)),
            ("FILELIMIT", row.limit(File).map(size)),
            ("DATALIMIT", row.limit(Data).map(size)),
            ("STACKLIMIT", row.limit(Stack).map(size)),
            ("CORELIMIT", row.limit(Core).map(size)),
            ("MEMLIMIT", job.memory_limit_bytes.map(size)),
            ("SWAPLIMIT", row.limit(Swap).map(size)),
            ("PROCESSLIMIT", row.limit(Processes).map(count)),
            ("THREADLIMIT", row.limit(Threads).map(count)),
        ];
        for (keyword, value) in limits {
            if let Some(value) = value {
                self.block([format!(" {keyword}"), format!(" {value}")]);
            }
        }
    }

    /// Both lines begin with `margin`, and the second ends with `suffix`.
    pub fn memory(&mut self, margin: &str, suffix: &str) {
        let Some(usage) = self.row.usage() else { return };
        let [peak, average] = [usage.peak_memory_bytes, usage.average_memory_bytes]
            .map(|bytes| self.row.style.memory(bytes));
        self.block([
            format!("{margin}MEMORY USAGE:"),
            format!("{margin}MAX MEM: {peak};  AVG MEM: {average}{suffix}"),
        ]);
    }

    /// It is never wrapped, so that it can be copied.
    pub fn kept_output(&mut self) {
        let launch = self.row.element.launch.as_ref();
        if let Some(launch) = launch.filter(|launch| !launch.kept_output.is_empty()) {
            let path = String::from_utf8_lossy(&launch.kept_output);
            self.block([
                " OUTPUT THAT COULD NOT BE DELIVERED IS KEPT IN:".into(),
                format!(" {}:{path}", self.row.timing_host()),
            ]);
        }
    }
}
