//! What the host is, and how busy.

use std::time::{Duration, Instant};

use muster_messages::{HostFacts, Load};
use muster_model::Size;
use nix::sys::statvfs::statvfs;
use procfs::{CpuTime, Current, CurrentSI, KernelStats, LoadAverage, Meminfo, ProcResult};

const SHORT_AVERAGE: Duration = Duration::from_secs(15);
/// The kernel counts CPU time in ticks, so a shorter sample is mostly noise.
const SHORTEST_SAMPLE: Duration = Duration::from_secs(1);

/// Differs after every boot.
pub fn boot_id() -> ProcResult<String> {
    procfs::sys::kernel::random::boot_id().map(|id| id.trim().into())
}

/// Measures the load, some of which is an average since the measurement before.
pub struct LoadMeter {
    facts: HostFacts,
    load: Load,
    sampled: Instant,
    cpu: CpuTime,
}

impl LoadMeter {
    pub fn new() -> anyhow::Result<Self> {
        let (memory, averages) = (Meminfo::current()?, LoadAverage::current()?);
        let facts = HostFacts {
            host_type: std::env::consts::ARCH.to_uppercase(),
            cpus: std::thread::available_parallelism()?.get().try_into()?,
            memory_bytes: memory.mem_total,
            swap_bytes: memory.swap_total,
        };
        let load = Load { run_queue_15s: averages.one.into(), ..Load::default() };
        Ok(Self { facts, load, sampled: Instant::now(), cpu: KernelStats::current()?.total })
    }

    pub fn facts(&self) -> HostFacts {
        self.facts.clone()
    }

    /// Figures that cannot be read keep their last values.
    pub fn measure(&mut self, reserved_memory_in_use: Size) -> Load {
        if let Err(error) = self.sample() {
            tracing::warn!(%error, "cannot measure the load");
        }
        Load { reserved_memory_in_use_bytes: reserved_memory_in_use.0, ..self.load }
    }

    fn sample(&mut self) -> anyhow::Result<()> {
        let (memory, averages) = (Meminfo::current()?, LoadAverage::current()?);
        self.load.free_memory_bytes = memory.mem_available.unwrap_or(memory.mem_free);
        self.load.free_swap_bytes = memory.swap_free;
        self.load.run_queue_1m = averages.one.into();
        self.load.run_queue_15m = averages.fifteen.into();
        let interval = self.sampled.elapsed();
        if interval >= SHORTEST_SAMPLE {
            let cpu = KernelStats::current()?.total;
            self.load.utilisation = utilisation(&self.cpu, &cpu);
            // One of the runnable threads is this one.
            let runnable = f64::from(averages.cur.saturating_sub(1));
            let kept = (-interval.div_duration_f64(SHORT_AVERAGE)).exp();
            self.load.run_queue_15s = self.load.run_queue_15s * kept + runnable * (1.0 - kept);
            (self.cpu, self.sampled) = (cpu, Instant::now());
        }
        let tmp = statvfs("/tmp")?;
        self.load.free_tmp_bytes = tmp.blocks_available().saturating_mul(tmp.fragment_size());
        Ok(())
    }
}

fn utilisation(before: &CpuTime, after: &CpuTime) -> f64 {
    let busy = |time: &CpuTime| {
        let interrupts = time.irq.unwrap_or(0) + time.softirq.unwrap_or(0);
        time.user + time.nice + time.system + interrupts + time.steal.unwrap_or(0)
    };
    let idle = |time: &CpuTime| time.idle + time.iowait.unwrap_or(0);
    let busy = busy(after).saturating_sub(busy(before));
    let idle = idle(after).saturating_sub(idle(before));
    busy as f64 / (busy + idle).max(1) as f64
}
