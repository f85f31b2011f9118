//! Runs seeds, and says how to replay one that fails.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::{fmt, thread};

use crate::sabotage::Sabotage;
use crate::story;
use crate::tally::Tally;
use crate::trace::Trace;
use crate::witness::Promise;
use crate::world::World;

/// How runs depart from the usual.
#[derive(Clone, Copy, Default)]
pub struct Variation {
    pub sabotage: Option<Sabotage>,
    /// In place of the mix that the seed would choose.
    pub only_fault: Option<&'static str>,
}

pub struct Run {
    pub seed: u64,
    pub breaches: BTreeMap<Promise, String>,
    pub tally: Tally,
    pub digest: Option<u64>,
    pub milliseconds: u64,
}

pub fn run(seed: u64, Variation { sabotage, only_fault }: Variation, trace: Trace) -> Run {
    let mut world = World::new(seed, sabotage, trace);
    if let Err(panic) =
        panic::catch_unwind(AssertUnwindSafe(|| story::play(&mut world, only_fault)))
    {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        world.around.witness.breach(Promise::NothingPanics, text.into());
    }
    let (milliseconds, World { around, trace, .. }) = (world.now(), world);
    let mut tally = around.network.tally;
    tally.add(&around.witness.tally);
    Run { seed, breaches: around.witness.breaches, tally, digest: trace.digest(), milliseconds }
}

/// On every core. A failure is printed at once, since a long campaign may be cut short.
pub fn run_all(seeds: Range<u64>, variation: Variation, trace: fn() -> Trace) -> Vec<Run> {
    let (seeds, runs) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next() {
            let run = run(seed, variation, trace());
            if !run.breaches.is_empty() {
                println!("{run}");
            }
            runs.lock().unwrap().push(run);
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from))
            .for_each(|_| _ = scope.spawn(work));
    });
    runs.into_inner().unwrap()
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (promise, what) in &self.breaches {
            writeln!(formatter, "seed {} breaks {promise:?}: {what}", self.seed)?;
        }
        write!(formatter, "Replay it with: make simulate FIRST={} SEEDS=1 TRACE=1", self.seed)
    }
}
