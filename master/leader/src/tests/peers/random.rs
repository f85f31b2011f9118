//! Messages are lost, repeated, delayed and reordered, while jobs are killed and leaders fall.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use muster_messages::request::Body;
use muster_messages::{Extras, Submission};
use muster_model::testing::named;
use muster_model::{ElementId, JobId, Status};
use muster_state::State;
use muster_state::store::{Loader, Write, keys};

use super::stories::share_tokens;
use super::{NAMES, World, forwarding};
use crate::tests::messages::{kill, with_extras};

const SEEDS: u64 = 16;
const STEPS: usize = 1500;
const TOKENS: u32 = 4;

struct Run {
    world: World,
    random: Rng,
    killed: BTreeSet<(usize, JobId)>,
}

impl Run {
    fn step(&mut self) {
        let Self { world, random, .. } = self;
        let cluster = random.usize(..NAMES.len());
        match random.u32(..200) {
            0..8 => self.submit(cluster),
            8..11 => {
                let job = JobId(
                    world.clusters[cluster]
                        .master
                        .state()
                        .last_job()
                        .0
                        .saturating_sub(random.u64(..6)),
                );
                let is_own = world.clusters[cluster]
                    .master
                    .state()
                    .jobs()
                    .get(job)
                    .is_some_and(|it| it.spec.extras().home.is_none());
                if is_own {
                    world.clusters[cluster].begin("ann@b", kill(&[(job.0, "")]));
                    self.killed.insert((cluster, job));
                }
            }
            11..20 => random
                .choice(world.running(cluster))
                .into_iter()
                .for_each(|it| world.finish(cluster, it)),
            20..22 => world.cut_all(cluster),
            22 => {
                if random.bool() {
                    world.clusters[cluster].uncommitted.clear();
                }
                world.fail_over(cluster);
            }
            23..35 => world
                .clusters
                .iter_mut()
                .for_each(|it| it.now.elapsed = it.now.elapsed + Duration::from_millis(150)),
            35..70 => world.clusters[cluster].commit(),
            70..110 => world.clusters[cluster].confirm(),
            _ => self.carry(),
        }
        self.world.collect();
    }

    fn submit(&mut self, cluster: usize) {
        let clusters = self.random.bool().then(|| format!("all ~{}", NAMES[cluster]));
        let name = if self.random.u8(..4) == 0 { "x[1-6]" } else { "x" };
        let requirements =
            Vec::from_iter((self.random.u8(..4) == 0).then(|| "rusage[sim=1]".into()));
        let job = Submission {
            requirements,
            ..with_extras(name, Extras { clusters, ..Extras::default() })
        };
        self.world.clusters[cluster].begin("ann@b", Body::Submit(job));
    }

    fn carry(&mut self) {
        let packets = &mut self.world.packets;
        let Some(any) = self.random.choice(0..packets.len()) else { return };
        let packet = match self.random.u8(..20) {
            0 => return drop(packets.remove(any)),
            1..3 => packets[any].clone(),
            3..9 => packets.remove(any),
            _ => packets.remove(0),
        };
        self.world.deliver(packet);
    }

    fn check(&self, seed: u64) {
        let distinct: BTreeSet<_> = self.world.starts.values().collect();
        assert_eq!(distinct.len(), self.world.starts.len(), "seed {seed}: a job has started twice");
        let states = self.world.clusters.iter().map(|cluster| cluster.master.state());
        let attempts =
            states.flat_map(|state| state.jobs().from(JobId(0))).flat_map(|job| job.attempts());
        let tokens: u32 = attempts.map(|(_, attempt)| attempt.declared(&named("sim")).0).sum();
        assert!(tokens <= TOKENS, "seed {seed}: {tokens} tokens are promised");
    }

    /// A stream that has lost a message is one that has broken.
    fn heal(&mut self, seed: u64) {
        self.world.settle();
        (0..NAMES.len()).for_each(|cluster| self.world.fail_over(cluster));
        for _ in 0..300 {
            self.world.pass(1);
            self.check(seed);
            let mut states = self.world.clusters.iter().map(|cluster| cluster.master.state());
            if states.all(|it| {
                it.jobs().from(JobId(0)).all(|job| job.is_finished())
                    && it.peers().iter().all(|(_, peer)| peer.is_idle())
            }) {
                return;
            }
            for cluster in 0..NAMES.len() {
                self.world
                    .running(cluster)
                    .into_iter()
                    .for_each(|start| self.world.finish(cluster, start));
            }
        }
        panic!(
            "seed {seed}: stranded: {:?}",
            self.world.clusters.iter_mut().map(|it| it.jobs()).collect::<Vec<_>>()
        );
    }

    fn check_ends(&self, seed: u64) {
        let started: BTreeSet<_> = self.world.starts.values().collect();
        for (position, cluster) in self.world.clusters.iter().enumerate() {
            let own = cluster
                .master
                .state()
                .jobs()
                .from(JobId(0))
                .filter(|job| job.spec.extras().home.is_none());
            for job in own.filter(|job| !self.killed.contains(&(position, job.id))) {
                for index in job.spec.indices().iter() {
                    let element = (NAMES[position].into(), ElementId { job: job.id, index });
                    assert!(started.contains(&element), "seed {seed}: {element:?} never ran");
                    assert_eq!(job.status(index), Some(Status::Done), "seed {seed}: {element:?}");
                }
            }
        }
    }
}

fn reloaded(writes: &[Write]) -> State {
    let mut records = BTreeMap::new();
    for write in writes {
        match write {
            Write::Put(key, value) => _ = records.insert(key, value),
            Write::Delete(key) => _ = records.remove(key),
            Write::DeleteRange(range) => records.retain(|key, _| !range.contains(*key)),
        }
    }
    let mut loader = Loader::default();
    records
        .iter()
        .filter(|(key, _)| keys::LOADED.contains(&&key[..]))
        .for_each(|(_, value)| loader.add(value).unwrap());
    loader.finish().unwrap()
}

#[test]
fn no_job_starts_twice_or_is_stranded_and_no_token_is_promised_twice() {
    let (mut abroad, mut returned) = (0, 0);
    for seed in 0..SEEDS {
        let world = World::linked(NAMES.len(), |config| {
            share_tokens(config, TOKENS);
            let forwarding = forwarding(config);
            (forwarding.backlog, forwarding.forward_after) = (Some(3), Some(Duration::ZERO));
            forwarding.recall_after = Some(Duration::from_millis(1500));
        });
        let mut run = Run { world, random: Rng::with_seed(seed), killed: BTreeSet::new() };
        for _ in 0..STEPS {
            run.step();
            run.check(seed);
        }
        for cluster in &run.world.clusters {
            assert!(
                reloaded(&cluster.writes) == *cluster.master.state(),
                "seed {seed}: the records differ"
            );
        }
        abroad += run.world.starts.iter().filter(|((at, _), (home, _))| NAMES[*at] != home).count();
        returned += run
            .world
            .clusters
            .iter_mut()
            .flat_map(|it| it.jobs())
            .filter(|it| it.contains("RECALL"))
            .count();
        run.heal(seed);
        run.check_ends(seed);
    }
    assert!(
        abroad.min(returned) > SEEDS as usize,
        "amid the faults {abroad} ran abroad, and {returned} were recalled"
    );
}
