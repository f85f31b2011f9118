//! Why a job waits.

/// One cause of waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    /// What is in the way.
    pub obstacle: Obstacle,
    /// On how many hosts. 0 if it is not about hosts.
    pub hosts: u32,
}

/// What can keep an element from starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "`text` says what each means")]
pub enum Obstacle {
    Unscheduled,
    Held,
    QueueGone,
    DependencyUnmet,
    DependencyImpossible,
    ArrayLimit,
    NotInQueue,
    NotSelected,
    LoadUnknown,
    SlotsFull,
    MemoryShort,
    TooFewSlots,
    TooFewSlotsOnOneHost,
    TooFewHosts,
}

impl Obstacle {
    /// In LSF's words, where LSF has them.
    pub fn text(self) -> &'static str {
        match self {
            Self::Unscheduled => "New job is waiting for scheduling",
            Self::Held => "The job was suspended by the user while pending",
            Self::QueueGone => "The job's queue is no longer in the configuration",
            Self::DependencyUnmet => "Job dependency condition not satisfied",
            Self::DependencyImpossible => "Dependency condition invalid or never satisfied",
            Self::ArrayLimit => "The job array has reached its running element limit",
            Self::NotInQueue => "Not usable to the queue",
            Self::NotSelected => "Job's resource requirements not satisfied",
            Self::LoadUnknown => "Load information unavailable",
            Self::SlotsFull => "Job slot limit reached",
            Self::MemoryShort => "Job requirements for reserving resource (mem) not satisfied",
            Self::TooFewSlots => "Not enough job slot(s)",
            Self::TooFewSlotsOnOneHost => {
                "Not enough processors to meet the job's spanning requirement"
            }
            Self::TooFewHosts => "Not enough hosts to meet the job's spanning requirement",
        }
    }
}

impl From<Obstacle> for Reason {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, hosts: 0 }
    }
}
