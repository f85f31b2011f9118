//! Shares out a host's CPUs, where only binding can hold a job to its number of them.

use std::collections::BTreeMap;

use muster_model::StartNumber;

pub struct Affinity {
    /// In order of preference.
    cpus: Vec<u32>,
    held: BTreeMap<StartNumber, Vec<u32>>,
}

impl Affinity {
    /// Slaves that share a machine differ in `offset`, so that they do not all begin with one CPU.
    pub fn new(mut cpus: Vec<u32>, offset: u32) -> Self {
        let turn = (offset as usize).checked_rem(cpus.len()).unwrap_or(0);
        cpus.rotate_left(turn);
        Self { cpus, held: BTreeMap::new() }
    }

    /// The `count` CPUs that have the fewest jobs, or none for a job that may use them all. A host
    /// may have more slots than CPUs, so a CPU may be chosen again.
    pub fn choose(&mut self, number: StartNumber, count: u32) -> Vec<u32> {
        if count as usize >= self.cpus.len() {
            return Vec::new();
        }
        let mut jobs = BTreeMap::<u32, usize>::new();
        self.held.values().flatten().for_each(|cpu| *jobs.entry(*cpu).or_default() += 1);
        let mut chosen = self.cpus.clone();
        chosen.sort_by_key(|cpu| jobs.get(cpu));
        chosen.truncate(count as usize);
        self.hold(number, chosen.clone());
        chosen
    }

    pub fn hold(&mut self, number: StartNumber, cpus: Vec<u32>) {
        self.held.insert(number, cpus);
    }

    pub fn release(&mut self, number: StartNumber) {
        self.held.remove(&number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpu_is_shared_only_once_all_are_taken() {
        let mut affinity = Affinity::new(vec![0, 2, 4, 6], 5);
        assert_eq!(affinity.choose(StartNumber(1), 2), [2, 4]);
        assert_eq!(affinity.choose(StartNumber(2), 1), [6]);
        assert_eq!(affinity.choose(StartNumber(3), 2), [0, 2]);
        assert_eq!(affinity.choose(StartNumber(4), 9), [0; 0]);
        affinity.release(StartNumber(2));
        assert_eq!(affinity.choose(StartNumber(5), 1), [6]);
    }
}
