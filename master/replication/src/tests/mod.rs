mod membership;

use std::collections::VecDeque;

use crate::*;

/// A replica whose state machine stores each entry under its own text.
struct Replica {
    disk: MemoryDisk,
    driver: Driver,
    term: Option<u64>,
    confirmed: Vec<u64>,
    restores: usize,
    is_cut_off: bool,
}

struct Group {
    replicas: Vec<Replica>,
    queue: VecDeque<(usize, Output)>,
}

fn settings(position: usize) -> Settings {
    let timeout = 5 + 2 * position;
    Settings { election_ticks: timeout..timeout + 1, kept_entries: 4, kept_bytes: usize::MAX }
}

impl Replica {
    fn open(position: usize, disk: MemoryDisk) -> Self {
        let driver = Driver::open(Box::new(disk.clone()), settings(position)).unwrap();
        Self { disk, driver, term: None, confirmed: Vec::new(), restores: 0, is_cut_off: false }
    }

    fn keys(&self) -> Vec<String> {
        let records = self.driver.records().unwrap();
        records.from(&[]).map(|record| String::from_utf8(record.unwrap().0).unwrap()).collect()
    }
}

impl Group {
    /// Replica 0 has the shortest timeout, and so leads.
    fn of(size: u64) -> Self {
        let voters: Vec<_> = (1..=size).map(ReplicaId).collect();
        let replica = |(position, &id)| {
            let disk = MemoryDisk::default();
            initialise(&disk, id, &voters).unwrap();
            Replica::open(position, disk)
        };
        let replicas = voters.iter().enumerate().map(replica).collect();
        let mut group = Self { replicas, queue: VecDeque::new() };
        group.pass_time();
        group
    }

    fn pass_time(&mut self) {
        for position in (0..self.replicas.len()).cycle().take(40 * self.replicas.len()) {
            self.give(position, [Input::Tick]);
        }
    }

    fn propose(&mut self, position: usize, texts: &[&str]) {
        let term = self.replicas[position].term.expect("it leads");
        self.give(position, texts.iter().map(|&text| Input::Propose { term, data: text.into() }));
    }

    fn give(&mut self, position: usize, inputs: impl IntoIterator<Item = Input>) {
        self.step(position, inputs);
        while let Some((from, output)) = self.queue.pop_front() {
            self.carry_out(from, output);
        }
    }

    fn step(&mut self, position: usize, inputs: impl IntoIterator<Item = Input>) {
        let driver = &mut self.replicas[position].driver;
        inputs.into_iter().for_each(|input| driver.step(input).unwrap());
        driver.flush(&mut |output| self.queue.push_back((position, output))).unwrap();
    }

    fn reaches(&self, from: usize, to: ReplicaId) -> Option<usize> {
        let to = to.0 as usize - 1;
        (!self.replicas[from].is_cut_off && !self.replicas.get(to)?.is_cut_off).then_some(to)
    }

    fn carry_out(&mut self, from: usize, output: Output) {
        match output {
            Output::Send(to, message) => {
                if let Some(to) = self.reaches(from, to) {
                    self.step(to, [Input::Message(message)]);
                }
            }
            Output::SendSnapshot(to, chunks) => {
                let arrived = self.reaches(from, to).is_some_and(|to| self.install(to, chunks));
                self.step(from, [Input::SnapshotSent { to, arrived }]);
            }
            Output::Apply(entries) => {
                let save = |entry: Committed| Input::Save {
                    applied: entry.index,
                    writes: Vec::from_iter(
                        (!entry.data.is_empty())
                            .then(|| Write::Put(entry.data, vec![0; 300 << 10])),
                    ),
                };
                self.step(from, entries.into_iter().map(save));
            }
            Output::Restore(_) => self.replicas[from].restores += 1,
            Output::Elected(term) => self.replicas[from].term = Some(term),
            Output::Deposed => self.replicas[from].term = None,
            Output::Confirmed(number) => self.replicas[from].confirmed.push(number),
            Output::Membership(membership) => {
                assert!(membership.index <= self.replicas[from].driver.membership().index);
            }
        }
    }

    fn install(&mut self, to: usize, mut chunks: SnapshotChunks) -> bool {
        let emit = &mut |output| self.queue.push_back((to, output));
        chunks.all(|chunk| self.replicas[to].driver.receive_chunk(&chunk.unwrap(), emit).unwrap())
    }

    fn lose_power(&mut self, position: usize) {
        let disk = self.replicas[position].disk.clone();
        disk.lose_power();
        self.replicas[position] = Replica::open(position, disk);
    }
}

#[test]
fn proposals_that_arrive_together_share_one_sync_and_survive_a_power_cut() {
    for size in [1, 3, 5] {
        let mut group = Group::of(size);
        let syncs =
            |group: &Group| group.replicas.iter().map(|replica| replica.disk.syncs()).sum::<u64>();
        let before = syncs(&group);
        group.propose(0, &["a", "b", "c"]);
        assert_eq!(syncs(&group) - before, size);

        (0..size as usize).for_each(|position| group.lose_power(position));
        assert!(group.replicas[0].keys().is_empty(), "the records were not synced");
        group.pass_time();
        assert!(group.replicas.iter().all(|replica| replica.keys() == ["a", "b", "c"]));
    }
}

#[test]
fn a_leader_that_is_cut_off_commits_and_confirms_nothing() {
    let mut group = Group::of(3);
    group.give(0, [Input::Confirm(1)]);
    let old_term = group.replicas[0].term.unwrap();
    group.replicas[0].is_cut_off = true;
    group.propose(0, &["lost", "lost too"]);
    group.give(0, [Input::Confirm(2)]);
    group.pass_time();
    assert_eq!((group.replicas[0].term, &*group.replicas[0].confirmed), (None, &[1][..]));

    let successor = group.replicas.iter().position(|replica| replica.term.is_some()).unwrap();
    group.propose(successor, &["kept"]);
    group.replicas[0].is_cut_off = false;
    group.pass_time();
    group.give(0, [Input::Propose { term: old_term, data: "not forwarded".into() }]);
    group.lose_power(0);
    group.pass_time();
    assert!(group.replicas.iter().all(|replica| replica.keys() == ["kept"]));
}

#[test]
fn a_replica_behind_the_compacted_log_gets_a_snapshot_of_several_chunks() {
    let mut group = Group::of(3);
    group.replicas[2].is_cut_off = true;
    let texts: Vec<_> = (10..30).map(|number| number.to_string()).collect();
    texts.iter().for_each(|text| group.propose(0, &[text]));
    group.replicas[2].is_cut_off = false;
    group.pass_time();
    assert_eq!(group.replicas[2].restores, 1);

    group.lose_power(2);
    assert_eq!(group.replicas[2].keys(), texts);
    group.propose(0, &["after"]);
    group.pass_time();
    assert_eq!(group.replicas[2].keys(), group.replicas[0].keys());
}

#[test]
fn a_chunk_out_of_turn_is_refused() {
    let mut group = Group::of(1);
    group.propose(0, &["a", "b", "c", "d", "e"]);
    let driver = &mut group.replicas[0].driver;
    let second =
        SnapshotChunks::new(driver.records().unwrap(), Vec::new()).nth(1).unwrap().unwrap();
    assert!(!driver.receive_chunk(&second, &mut drop).unwrap());
    assert!(!driver.receive_chunk(b"noise", &mut drop).unwrap());
}

#[test]
fn rocksdb_keeps_batches_in_order_and_views_still() {
    let directory = tempfile::tempdir().unwrap();
    assert!(matches!(RocksDisk::open(directory.path()), Err(Error::Empty)));
    let disk = RocksDisk::create(directory.path()).unwrap();
    let put = |key: &str| Write::Put(key.into(), Vec::new());
    disk.write(vec![put("a"), put("b"), put("c")], Durability::Unsynced).unwrap();
    let before = disk.view();
    let batch = vec![Write::DeleteRange("a".into().."c".into()), put("b")];
    disk.write(batch, Durability::Synced).unwrap();

    let keys = |view: Box<dyn View>| -> Vec<u8> {
        view.scan("a".into().."z".into()).flat_map(|record| record.unwrap().0).collect()
    };
    assert_eq!(keys(before), b"abc");
    drop(disk);
    assert_eq!(keys(RocksDisk::open(directory.path()).unwrap().view()), b"bc");
}

#[test]
fn a_store_of_a_later_layout_is_not_opened() {
    let disk = MemoryDisk::default();
    assert!(matches!(Driver::open(Box::new(disk.clone()), settings(0)), Err(Error::Empty)));
    disk.write(vec![keys::LAYOUT_VERSION.put(2)], Durability::Synced).unwrap();
    assert!(matches!(Driver::open(Box::new(disk), settings(0)), Err(Error::Layout(2))));
}
