//! Several clusters, with a network between them that does with each message as it is told.

mod random;
mod stories;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use muster_messages::peering_request::Body as Peering;
use muster_messages::request::Body;
use muster_messages::{Greeting, Invitation, Load, PeerCall, PeerReply, PeeringRequest, report};
use muster_model::testing::named;
use muster_model::{ClusterChoice, ClusterConfig, ElementId, Forwarding, StartNumber, Target};
use muster_state::testing::KEY;

use super::Cluster;
use super::messages::{exited, hello};
use crate::{Action, CallId, Closing, DialId, Event, Letter};

const NAMES: [&str; 3] = ["east", "west", "north"];

/// A stream, by the cluster that dialled.
type Wire = (usize, DialId);

#[derive(Clone, Debug)]
enum Packet {
    Greeting(Wire, usize, Greeting),
    Call(Wire, PeerCall),
    Reply(Wire, PeerReply),
    Cut(Wire, Closing),
}

/// Each cluster has one host that runs jobs, `a`, with four slots.
struct World {
    clusters: Vec<Cluster>,
    hosts: Vec<CallId>,
    /// Who has answered each stream, on which call.
    wires: BTreeMap<Wire, (usize, CallId)>,
    packets: Vec<Packet>,
    /// The clusters to and from which nothing gets through.
    isolated: BTreeSet<usize>,
    /// Each start that a host has been given: what is it, by its home cluster and its ID there.
    starts: BTreeMap<(usize, StartNumber), (String, ElementId)>,
}

/// The queue `normal` sends to that of every peer, and takes from them all.
fn forwarding(config: &mut ClusterConfig) -> &mut Forwarding {
    let forwarding = &mut config.queues[0].forwarding;
    forwarding.targets = vec![Target { queue: named("normal"), cluster: None, preference: 0 }];
    forwarding.senders = ClusterChoice::all();
    forwarding
}

fn peering(body: Peering) -> Body {
    Body::Peering(PeeringRequest { body: Some(body) })
}

fn invitation(cluster: usize, secret: u8) -> Invitation {
    let name = String::from(NAMES[cluster]);
    Invitation {
        addresses: vec![name.clone()],
        cluster: name,
        authority: KEY.0.into(),
        secret: vec![secret; 32],
    }
}

impl World {
    fn apart(count: usize, configure: impl Fn(&mut ClusterConfig)) -> Self {
        let cluster = |name: &&str| {
            Cluster::with(|config| {
                config.name = named(name);
                forwarding(config);
                configure(config);
            })
        };
        let mut world = Self {
            clusters: NAMES[..count].iter().map(cluster).collect(),
            hosts: vec![CallId(0); count],
            wires: BTreeMap::new(),
            packets: Vec::new(),
            isolated: BTreeSet::new(),
            starts: BTreeMap::new(),
        };
        (0..count).for_each(|cluster| world.fail_over(cluster));
        world
    }

    fn linked(count: usize, configure: impl Fn(&mut ClusterConfig)) -> Self {
        let mut world = Self::apart(count, configure);
        for (one, other) in [(0, 1), (0, 2), (1, 2)].into_iter().filter(|(_, other)| *other < count)
        {
            let secret = (one + other) as u8;
            world.ask(one, "boss@head", peering(Peering::Invite(vec![secret; 32])));
            assert_eq!(
                world.ask(other, "boss@head", peering(Peering::Join(invitation(one, secret)))),
                ["done"]
            );
        }
        world.pass(1);
        world
    }

    /// The reply, once the network has carried all that it leads to.
    fn ask(&mut self, cluster: usize, caller: &str, body: Body) -> Vec<String> {
        let call = self.clusters[cluster].begin(caller, body);
        self.settle();
        self.clusters[cluster].drain(call)
    }

    fn pass(&mut self, seconds: u64) {
        for _ in 0..seconds {
            for (cluster, host) in self.clusters.iter_mut().zip(&self.hosts) {
                cluster.report(*host, report::Body::Load(Load::default()));
                cluster.pass(1);
            }
            self.settle();
        }
    }

    fn settle(&mut self) {
        loop {
            self.clusters.iter_mut().for_each(Cluster::settle);
            self.collect();
            if self.packets.is_empty() {
                return;
            }
            mem::take(&mut self.packets).into_iter().for_each(|packet| self.deliver(packet));
        }
    }

    /// Its streams all end, and its host reports to the new leader.
    fn fail_over(&mut self, cluster: usize) {
        self.collect();
        self.cut_all(cluster);
        self.clusters[cluster].fail_over();
        self.collect();
        let state = self.clusters[cluster].master.state();
        let running: Vec<_> =
            state.hosts().holding(&named("a")).attempts.keys().map(|it| it.0).collect();
        let highest = state.hosts().get(&named("a")).unwrap().last_start.0;
        let (host, _) = self.clusters[cluster].attend("a", hello("first", highest, &running, &[]));
        self.clusters[cluster].report(host, report::Body::Load(Load::default()));
        self.hosts[cluster] = host;
    }

    fn isolate(&mut self, cluster: usize) {
        self.isolated.insert(cluster);
        self.cut_all(cluster);
    }

    fn cut_all(&mut self, cluster: usize) {
        let touched =
            self.wires.iter().filter(|((from, _), (to, _))| [*from, *to].contains(&cluster));
        for wire in touched.map(|(wire, _)| *wire).collect::<Vec<_>>() {
            self.deliver(Packet::Cut(wire, Closing::retry("cut")));
        }
    }

    fn running(&self, cluster: usize) -> Vec<StartNumber> {
        self.clusters[cluster]
            .master
            .state()
            .hosts()
            .holding(&named("a"))
            .attempts
            .keys()
            .copied()
            .collect()
    }

    fn finish(&mut self, cluster: usize, start: StartNumber) {
        let mut report = exited(start.0, 0);
        let state = self.clusters[cluster].master.state();
        if let (report::Body::Results(it), Some(_)) =
            (&mut report, state.attempt_on(&named("a"), start).unwrap().1.kill)
        {
            it.results[0].cause = muster_messages::Cause::Killed.into();
        }
        self.clusters[cluster].report(self.hosts[cluster], report);
    }

    /// Takes what the leaders have said, and notes what they have started.
    fn collect(&mut self) {
        for (position, name) in NAMES.into_iter().enumerate().take(self.clusters.len()) {
            for action in mem::take(&mut self.clusters[position].for_peers) {
                self.post(position, action);
            }
            let closed = self.wires.iter().filter(|(_, (to, _))| *to == position).filter_map(
                |(wire, (_, call))| {
                    let is_denied = self.clusters[position].read(*call).pop()? == "denied";
                    Some(Packet::Cut(
                        *wire,
                        if is_denied {
                            Closing::Denied("denied".into())
                        } else {
                            Closing::retry("closed")
                        },
                    ))
                },
            );
            self.packets.extend(closed);
            for start in self.running(position) {
                let (job, _) =
                    self.clusters[position].master.state().attempt_on(&named("a"), start).unwrap();
                let own =
                    self.clusters[position].master.state().hosts().holding(&named("a")).attempts
                        [&start];
                let home =
                    job.spec.extras().home.as_ref().map(|it| (it.cluster.to_string(), it.element));
                self.starts.insert((position, start), home.unwrap_or((name.into(), own)));
            }
        }
    }

    fn post(&mut self, from: usize, action: Action) {
        let packet = match action {
            Action::Dial(id, dial) => {
                let to = NAMES.iter().position(|name| *name == dial.addresses[0]).unwrap();
                Packet::Greeting((from, id), to, dial.greeting)
            }
            Action::Tell(id, letter) => {
                let Letter { mut call, .. } = *letter;
                call.offers
                    .iter_mut()
                    .for_each(|it| it.submission.as_mut().unwrap().script = "true".into());
                Packet::Call((from, id), call)
            }
            Action::HangUp(id) => Packet::Cut((from, id), Closing::retry("hung up")),
            Action::Inform(call, reply) => {
                let Some((wire, _)) = self.wires.iter().find(|(_, end)| **end == (from, call))
                else {
                    return;
                };
                Packet::Reply(*wire, *reply)
            }
            other => panic!("{other:?} is for no peer"),
        };
        self.packets.push(packet);
    }

    fn deliver(&mut self, packet: Packet) {
        match packet {
            Packet::Greeting(wire, to, _)
                if self.isolated.contains(&wire.0) || self.isolated.contains(&to) =>
            {
                self.deliver(Packet::Cut(wire, Closing::retry("no route")));
            }
            Packet::Greeting(wire, to, greeting) => {
                let call = self.clusters[to].open(|call| Event::Visit(call, KEY, greeting.into()));
                self.wires.insert(wire, (to, call));
            }
            Packet::Call(wire, told) => {
                if let Some(&(to, call)) = self.wires.get(&wire) {
                    self.clusters[to].step(Event::Told(call, told.into()));
                }
            }
            Packet::Reply((from, id), reply) => {
                self.clusters[from].step(Event::Heard(id, reply.into()))
            }
            Packet::Cut(wire @ (from, id), cut) => {
                self.clusters[from].step(Event::Cut(id, cut));
                if let Some((to, call)) = self.wires.remove(&wire) {
                    self.clusters[to].step(Event::Gone(call));
                }
            }
        }
    }
}
