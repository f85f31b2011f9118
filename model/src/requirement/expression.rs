//! The expressions of a select section, and their value on a host.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::{HostFacts, HostName, Load, Size, SizeUnit, Slots};

/// A formula over a host's resources. Anything but zero selects the host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Expression {
    /// A constant.
    Number(Number),
    /// A numeric resource. Sizes are counted in the unit.
    Resource(Resource, SizeUnit),
    /// `hname == name`.
    IsHost(HostName),
    /// `type == name`.
    IsType(String),
    /// `!operand`.
    Not(Box<Self>),
    /// `left < right` and the like.
    Compare(Comparison, Box<Self>, Box<Self>),
    /// `left + right` and the like.
    Calculate(Operator, Box<Self>, Box<Self>),
    /// Operands joined by `&&`. A list, so that a long chain is not a deep one.
    All(Vec<Self>),
    /// Operands joined by `||`.
    Any(Vec<Self>),
}

/// A float with a total order, so that expressions can be keys.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Number(pub f64);

/// A numeric resource that every host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Resource {
    /// `ncpus`.
    Cpus,
    /// `maxmem`.
    Memory,
    /// `maxswp`.
    Swap,
    /// `r15s`.
    RunQueue15s,
    /// `r1m`.
    RunQueue1m,
    /// `r15m`.
    RunQueue15m,
    /// `ut`.
    Utilisation,
    /// `mem`.
    FreeMemory,
    /// `swp`.
    FreeSwap,
    /// `tmp`.
    FreeTmp,
    /// `slots`.
    FreeSlots,
}

/// `<`, `<=`, `==`, `!=`, `>=` or `>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

/// `+`, `-`, `*` or `/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// All that an expression can ask of a host.
#[derive(Clone, Copy, Debug)]
pub struct HostValues<'a> {
    /// Its name.
    pub name: &'a HostName,
    /// What it is.
    pub facts: &'a HostFacts,
    /// How busy it is.
    pub load: &'a Load,
    /// Its free memory, less what jobs have reserved.
    pub free_memory: Size,
    /// Its free slots.
    pub free_slots: Slots,
}

impl Expression {
    /// Whether `host` is selected.
    pub fn selects(&self, host: &HostValues) -> bool {
        self.value(host) != 0.0
    }

    /// Whether its value can change while a host's name and facts stay the same.
    pub fn depends_on_load(&self) -> bool {
        match self {
            Self::Number(_) | Self::IsHost(_) | Self::IsType(_) => false,
            Self::Resource(resource, _) => {
                !matches!(resource, Resource::Cpus | Resource::Memory | Resource::Swap)
            }
            Self::Not(operand) => operand.depends_on_load(),
            Self::Compare(_, left, right) | Self::Calculate(_, left, right) => {
                left.depends_on_load() || right.depends_on_load()
            }
            Self::All(operands) | Self::Any(operands) => operands.iter().any(Self::depends_on_load),
        }
    }

    fn value(&self, host: &HostValues) -> f64 {
        match self {
            Self::Number(number) => number.0,
            Self::Resource(resource, unit) => resource.value(host, *unit),
            Self::IsHost(name) => (name == host.name).into(),
            Self::IsType(name) => name.eq_ignore_ascii_case(&host.facts.host_type).into(),
            Self::Not(operand) => (!operand.selects(host)).into(),
            Self::Compare(how, left, right) => {
                how.holds(left.value(host), right.value(host)).into()
            }
            Self::Calculate(how, left, right) => how.apply(left.value(host), right.value(host)),
            Self::All(operands) => operands.iter().all(|operand| operand.selects(host)).into(),
            Self::Any(operands) => operands.iter().any(|operand| operand.selects(host)).into(),
        }
    }
}

impl Resource {
    fn value(self, host: &HostValues, unit: SizeUnit) -> f64 {
        match self {
            Self::Cpus => host.facts.cpus.into(),
            Self::Memory => host.facts.memory.count(unit),
            Self::Swap => host.facts.swap.count(unit),
            Self::RunQueue15s => host.load.run_queue_15s,
            Self::RunQueue1m => host.load.run_queue_1m,
            Self::RunQueue15m => host.load.run_queue_15m,
            Self::Utilisation => host.load.utilisation,
            Self::FreeMemory => host.free_memory.count(unit),
            Self::FreeSwap => host.load.free_swap.count(unit),
            Self::FreeTmp => host.load.free_tmp.count(unit),
            Self::FreeSlots => host.free_slots.0.into(),
        }
    }
}

impl Comparison {
    /// The spellings of `==` and `!=`. Where one token begins another, the longer stands first.
    pub(crate) const EQUALITY: [(&str, Self); 3] =
        [("==", Self::Equal), ("=", Self::Equal), ("!=", Self::Unequal)];

    /// The spellings of the other four.
    pub(crate) const ORDER: [(&str, Self); 4] =
        [("<=", Self::AtMost), ("<", Self::Less), (">=", Self::AtLeast), (">", Self::Greater)];

    /// Whether `left` stands in this relation to `right`.
    pub fn holds<Value: PartialOrd>(self, left: Value, right: Value) -> bool {
        match self {
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::AtLeast => left >= right,
            Self::Greater => left > right,
        }
    }
}

impl Operator {
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}
