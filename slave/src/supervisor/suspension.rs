//! Suspends and resumes a job, by STOP and CONT or as its queue says.

use std::time::{Duration, Instant};

use muster_messages::job_control::Action;
use muster_messages::{JobControl, SuspensionCause};

use super::crew::Crew;
use super::recall;
use crate::platform::Signal;

/// From TSTP to STOP, in which `mpirun` can pass it on to other hosts.
const STOP_GRACE: Duration = Duration::from_secs(1);

/// How a job has been suspended.
#[derive(Debug, Default, PartialEq)]
pub enum Suspension {
    #[default]
    None,
    /// It has had TSTP, and STOP is due then.
    Warned(Instant),
    Stopped,
    /// With STOP, before its command had begun. No control was used, so none undoes it.
    Held,
    Controlled(JobControl),
    /// For its licences, which no control has a part in.
    Recalled {
        /// Set while it may still give them back and stop by itself.
        stop_due: Option<Instant>,
        /// Whether it was suspended already, in a way that a control may have to undo.
        was_suspended: bool,
    },
}

impl Suspension {
    pub fn is_suspended(&self) -> bool {
        *self != Self::None
    }

    /// Whether its processes are to stay stopped, whoever continues them.
    pub fn is_stopped(&self) -> bool {
        matches!(self, Self::Stopped | Self::Held | Self::Recalled { stop_due: None, .. })
    }

    /// How long until STOP may be due.
    pub fn wait(&self) -> Option<Duration> {
        match self {
            Self::Warned(due) => Some(due.saturating_duration_since(Instant::now())),
            Self::Recalled { stop_due, .. } => stop_due.map(|_| recall::LOOK_PAUSE),
            _ => None,
        }
    }

    /// Suspends the job, or goes on doing so.
    pub fn suspend(&mut self, crew: &mut Crew, causes: &[i32]) {
        match (&*self, control_for(crew, causes)) {
            (Self::Held, _) => {}
            (Self::None, _) if !crew.notebook.notes.has_command_begun() => {
                crew.stop();
                *self = Self::Held;
            }
            (Self::Recalled { .. }, _) => self.finish_recall(crew),
            _ if is_for_licences(causes) => self.recall(crew),
            (Self::Stopped, _) => {}
            (Self::Warned(_), _) if self.wait() > Some(Duration::ZERO) => {}
            (Self::Controlled(used), Some(control)) if *used == control => {}
            // The end of a stronger cause does not call for the window's signal.
            (Self::Controlled(used), Some(_)) if crew.job.hooks.suspend.as_ref() == Some(used) => {}
            (_, Some(control)) => {
                crew.apply(&control, &[("LSB_SUSP_REASONS", reasons(causes).to_string())]);
                *self = Self::Controlled(control);
            }
            (Self::None, None) if wants_warning(crew) => {
                crew.signal(Signal::SIGTSTP);
                *self = Self::Warned(Instant::now() + STOP_GRACE);
            }
            (_, None) => {
                crew.stop();
                *self = Self::Stopped;
            }
        }
    }

    /// Only a job that handles TSTP can give its licences back, so no other is waited for.
    fn recall(&mut self, crew: &mut Crew) {
        let was_suspended = self.is_suspended();
        let stop_due = if crew.containment.census(None).catches_stop {
            if was_suspended {
                // First, since CONT discards a TSTP that is pending.
                crew.signal(Signal::SIGCONT);
            }
            crew.containment.stop_unprepared(Signal::SIGTSTP);
            crew.signal(Signal::SIGTSTP);
            Some(Instant::now() + recall::PATIENCE)
        } else {
            crew.stop();
            None
        };
        *self = Self::Recalled { stop_due, was_suspended };
    }

    fn finish_recall(&mut self, crew: &Crew) {
        let Self::Recalled { stop_due, .. } = self else { return };
        let is_over =
            |due: &mut Instant| *due <= Instant::now() || !crew.containment.census(None).is_running;
        if stop_due.take_if(is_over).is_some() {
            crew.stop();
        }
    }

    /// A job that `is_ending` gets CONT whatever its queue says, so that it can act on its signals.
    pub fn resume(&mut self, crew: &mut Crew, is_ending: bool) {
        match (std::mem::take(self), &crew.job.hooks.resume) {
            (Self::None, _) => {}
            (Self::Recalled { was_suspended, .. }, control) => {
                crew.signal(Signal::SIGCONT);
                if let Some(control) = control.as_ref().filter(|_| was_suspended && !is_ending) {
                    crew.apply(control, &[]);
                }
            }
            (was, Some(control)) if was != Self::Held && !is_ending => crew.apply(control, &[]),
            _ => crew.signal(Signal::SIGCONT),
        }
    }
}

/// Whether the job is to give its licences back, whatever its controls say.
pub fn is_for_licences(causes: &[i32]) -> bool {
    causes.contains(&SuspensionCause::Licence.into())
}

/// `None` for the default. The signal of `bsub -s` is for a run window alone.
fn control_for(crew: &Crew, causes: &[i32]) -> Option<JobControl> {
    let is_window = causes == [SuspensionCause::Window as i32];
    let own = crew.job.extras.window_signal.clone().filter(|_| is_window);
    let own = own.map(|name| JobControl { action: Some(Action::Signal(name)) });
    own.or_else(|| crew.job.hooks.suspend.clone())
}

/// Interactive and parallel jobs get TSTP first. It is of use only to one that catches it.
fn wants_warning(crew: &Crew) -> bool {
    let slots: u32 = crew.job.start.hosts.iter().map(|share| share.slots).sum();
    (crew.job.is_interactive() || slots > 1) && crew.containment.census(None).catches_stop
}

/// LSF's bits.
fn reasons(causes: &[i32]) -> u32 {
    let bit = |cause: &i32| match SuspensionCause::try_from(*cause).unwrap_or_default() {
        SuspensionCause::Unspecified => 0,
        SuspensionCause::Owner => 0x2,
        SuspensionCause::Window => 0x8,
        SuspensionCause::Load => 0x40,
        SuspensionCause::Preemption | SuspensionCause::Licence => 0x200,
        SuspensionCause::Administrator => 0x4000,
    };
    causes.iter().map(bit).fold(0, |mask, bit| mask | bit)
}
