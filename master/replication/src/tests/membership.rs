use super::*;

impl Group {
    fn leader(&self) -> usize {
        self.replicas.iter().position(|it| it.term.is_some() && !it.is_cut_off).expect("one leads")
    }

    fn change(&mut self, change: Change) -> Result<Membership, Refusal> {
        let leader = self.leader();
        let outcome = self.replicas[leader].driver.change(change);
        self.give(leader, []);
        outcome
    }

    fn add(&mut self) {
        let position = self.replicas.len();
        let id = self.change(Change::Add(format!("place {position}"))).unwrap().highest;
        let disk = MemoryDisk::default();
        initialise_learner(&disk, id, &self.replicas[self.leader()].driver.membership()).unwrap();
        self.replicas.push(Replica::open(position, disk));
        self.pass_time();
    }

    fn voters(&self, position: usize) -> Vec<u64> {
        self.replicas[position].driver.voters().map(|voter| voter.0).collect()
    }
}

#[test]
fn one_replica_grows_to_three_and_then_leaves() {
    let mut group = Group::of(1);
    group.propose(0, &["a"]);
    group.add();
    let texts: Vec<_> = (10..30).map(|number| number.to_string()).collect();
    texts.iter().for_each(|text| group.propose(0, &[text]));
    group.add();
    assert_eq!((group.replicas[1].restores, group.replicas[2].restores), (0, 1));

    (0..3).for_each(|position| group.lose_power(position));
    assert!((0..3).all(|position| group.voters(position) == [1, 2, 3]));
    group.pass_time();
    assert_eq!(group.change(Change::Remove(ReplicaId(1))), Err(Refusal::Leads(ReplicaId(1))));
    group.change(Change::HandOver(Some(ReplicaId(3)))).unwrap();
    assert_eq!(group.leader(), 2);
    group.change(Change::Remove(ReplicaId(1))).unwrap();
    group.replicas[0].is_cut_off = true;
    group.propose(2, &["z"]);
    group.pass_time();
    assert_eq!((group.voters(1), group.replicas[1].keys().len()), (vec![2, 3], 22));
    assert_eq!(group.replicas[1].keys(), group.replicas[2].keys());
}

#[test]
fn an_id_is_never_given_twice_and_a_learner_that_never_comes_has_no_vote() {
    let mut group = Group::of(1);
    let add = || Change::Add("there".into());
    assert_eq!(group.change(add()).unwrap().highest, ReplicaId(2));
    assert_eq!(group.change(add()).unwrap().highest, ReplicaId(2), "a retry adds nobody");
    group.pass_time();
    group.propose(0, &["a"]);
    assert_eq!((group.voters(0), group.replicas[0].keys().len()), (vec![1], 1));
    group.change(Change::Remove(ReplicaId(2))).unwrap();
    assert_eq!(group.change(add()).unwrap().highest, ReplicaId(3));
}

#[test]
fn a_change_that_would_stop_the_cluster_is_refused() {
    let mut group = Group::of(3);
    group.replicas[2].is_cut_off = true;
    group.pass_time();
    let [second, third, ninth] = [2, 3, 9].map(ReplicaId);
    assert_eq!(group.change(Change::Remove(second)), Err(Refusal::Needed(second)));
    assert_eq!(group.change(Change::HandOver(Some(third))), Err(Refusal::Unfit(third)));
    assert_eq!(group.change(Change::Remove(ninth)), Err(Refusal::Unknown(ninth)));
    assert_eq!(group.replicas[1].driver.change(Change::Remove(third)), Err(Refusal::NotLeader));

    let leader = &mut group.replicas[0].driver;
    leader.change(Change::Remove(third)).unwrap();
    assert_eq!(leader.change(Change::Add("there".into())), Err(Refusal::Busy));
}

#[test]
fn what_is_proposed_during_a_hand_over_that_fails_is_committed() {
    let mut group = Group::of(3);
    group.replicas[1].is_cut_off = true;
    group.change(Change::HandOver(Some(ReplicaId(2)))).unwrap();
    group.propose(0, &["a"]);
    group.pass_time();
    assert_eq!((group.leader(), group.replicas[2].keys()), (0, vec!["a".into()]));
}

#[test]
fn a_replica_that_has_forgotten_entries_stops() {
    let mut group = Group::of(3);
    group.propose(0, &["a"]);
    let blank = MemoryDisk::default();
    initialise(&blank, ReplicaId(2), &[1, 2, 3].map(ReplicaId)).unwrap();
    let mut forgetful = Replica::open(1, blank).driver;
    group.step(0, [Input::Tick]);
    let heartbeat = group.queue.drain(..).find_map(|(_, output)| match output {
        Output::Send(ReplicaId(2), message) => Some(message),
        _ => None,
    });
    assert!(forgetful.step(Input::Message(heartbeat.unwrap())).unwrap_err().is_damage());
}

#[test]
fn the_remains_of_a_replica_seed_a_new_log_that_can_grow() {
    let mut group = Group::of(3);
    group.propose(0, &["a"]);
    group.replicas[0].is_cut_off = true;
    group.propose(0, &["uncommitted"]);
    let remains = Remains::on(Box::new(group.replicas[0].disk.clone())).unwrap();
    assert_eq!(Vec::from_iter(remains.tail.iter().map(|it| &it.data[..])), [b"uncommitted"]);

    let disk = MemoryDisk::default();
    let seed = Seed::on(&disk).unwrap();
    let records = remains.records.from(&[]).map(Result::unwrap);
    seed.write(records.map(|(key, value)| Write::Put(key, value))).unwrap();
    seed.finish(ReplicaId(1)).unwrap();
    assert!(matches!(Seed::on(&disk), Err(Error::Taken { .. })));
    let mut group = Group { replicas: vec![Replica::open(0, disk)], queue: VecDeque::new() };
    group.pass_time();
    group.add();
    assert_eq!((group.voters(1), group.replicas[1].keys()), (vec![1, 2], vec!["a".into()]));
}

#[test]
fn a_replica_that_commits_its_own_removal_steps_down_and_the_other_goes_on() {
    let mut group = Group::of(2);
    group.replicas[0].driver.change(Change::Remove(ReplicaId(2))).unwrap();
    group.step(0, []);
    for (from, output) in std::mem::take(&mut group.queue) {
        group.carry_out(from, output);
    }
    // The entry is on both disks, but the leader never hears so.
    group.queue.clear();
    group.lose_power(0);
    (0..20).for_each(|_| group.give(1, [Input::Tick]));
    assert_eq!((group.voters(1), group.replicas[1].term), (vec![1], None));
    group.pass_time();
    group.propose(0, &["a"]);
    assert_eq!((group.voters(0), group.replicas[0].keys()), (vec![1], vec!["a".into()]));
}
