//! What one `bsub` asks for, and how its program behaves.

use fastrand::Rng;
use muster_messages::{Extras, Files, Submission};

use crate::site::Cluster;

/// The exit code that asks for a requeue.
pub const REQUEUE_CODE: u32 = 77;

/// Names a piece of work. It is the job's name and its script, so that the witness knows the job
/// under any ID and in either cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Counted,
    Served,
}

#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub tag: Tag,
    pub home: Cluster,
    pub user: &'static str,
    pub is_urgent: bool,
    pub slots: u32,
    pub megabytes: u32,
    pub gpus: u32,
    pub is_rerunnable: bool,
    /// The longest that an attempt takes.
    pub milliseconds: u64,
    pub exit_code: u32,
    /// The first launch of each element exits with [`REQUEUE_CODE`].
    pub fails_at_first: bool,
    pub gives_licences_back: bool,
    /// 0 for a job that is no array.
    elements: u32,
    tokens: Option<(Feature, u32)>,
    owns_tokens: bool,
    must_go_abroad: bool,
    /// The job whose end it waits for.
    follows: Option<u64>,
}

impl Tag {
    pub fn of(text: &[u8]) -> Self {
        let number = str::from_utf8(text).ok().and_then(|it| it.strip_prefix("work")?.parse().ok());
        Self(number.expect("the name or the script of a simulated job"))
    }
}

impl Work {
    pub fn draw(
        tag: Tag,
        home: Cluster,
        user: &'static str,
        last_job: Option<u64>,
        random: &mut Rng,
    ) -> Self {
        let mut chance = |percent| random.u32(..100) < percent;
        let (is_array, is_long, is_urgent) = (chance(20), chance(8), chance(12));
        let mut work = Self {
            tag,
            home,
            user,
            is_urgent,
            slots: 1,
            megabytes: 0,
            gpus: 0,
            is_rerunnable: chance(if is_long { 70 } else { 30 }),
            fails_at_first: chance(6) && !is_long,
            gives_licences_back: chance(70),
            owns_tokens: chance(35),
            must_go_abroad: chance(10) && !is_urgent,
            follows: last_job.filter(|_| chance(8)),
            tokens: None,
            elements: if is_array && !is_long { random.u32(2..6) } else { 0 },
            milliseconds: if is_long { 30_000 } else { random.u64(10..6000) },
            exit_code: random.u32(..8).saturating_sub(4),
        };
        match random.u32(..20) {
            0..3 => work.slots = random.u32(2..4),
            3..6 => work.megabytes = 250 * random.u32(1..4),
            6..8 => work.gpus = random.u32(1..3),
            8..10 => work.tokens = Some((Feature::Counted, 1)),
            10..15 => work.tokens = Some((Feature::Served, 1 + random.u32(..5) / 4)),
            _ => {}
        }
        work
    }

    pub fn tokens(&self, feature: Feature) -> u32 {
        self.tokens.filter(|(own, _)| *own == feature).map_or(0, |(_, count)| count)
    }

    pub fn indices(&self) -> impl Iterator<Item = u32> + use<> {
        self.elements.min(1)..=self.elements
    }

    pub fn submission(&self) -> Submission {
        let script = format!("work{}", self.tag.0);
        let array =
            if self.elements > 0 { format!("[1-{}]%3", self.elements) } else { String::new() };
        let extras = Extras {
            licence_project: self.tokens.filter(|_| self.owns_tokens).map(|_| "owner".into()),
            requeue_codes: self.fails_at_first.then(|| REQUEUE_CODE.to_string()),
            clusters: self.must_go_abroad.then(|| self.home.peer().name().into()),
            ..Extras::default()
        };
        Submission {
            name: Some(format!("{script}{array}").into()),
            script: script.into(),
            files: Some(Files { submit_directory: "/".into(), ..Files::default() }),
            queues: Vec::from_iter(self.is_urgent.then(|| "urgent".into())),
            min_slots: Some(self.slots),
            max_slots: Some(self.slots),
            requirements: self.requirements(),
            dependency: self.follows.map(|job| format!("ended({job})")),
            rerunnable: Some(self.is_rerunnable),
            extras: Some(extras),
            ..Submission::default()
        }
    }

    fn requirements(&self) -> Vec<String> {
        let amounts = [
            ("mem", self.megabytes),
            ("cards", self.gpus),
            ("count", self.tokens(Feature::Counted)),
            ("serve", self.tokens(Feature::Served)),
        ];
        let wanted = amounts.into_iter().filter(|(_, amount)| *amount > 0);
        wanted.map(|(name, amount)| format!("rusage[{name}={amount}]")).collect()
    }
}
