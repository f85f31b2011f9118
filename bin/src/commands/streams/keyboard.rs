//! The terminal on standard input, which is raw while a job has one of its own.

use std::io;

use muster_messages::{Attach, Interaction, WindowSize};
use muster_transport::terminal;
use rustix::process::getpgrp;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

pub struct Keyboard {
    interaction: Interaction,
    /// Whether it should be raw whenever this command is in the foreground.
    is_wanted: bool,
    /// The modes to go back to. Set while it is raw.
    saved: Option<Termios>,
}

impl Keyboard {
    pub fn new(interaction: Interaction) -> Self {
        Self { interaction, is_wanted: false, saved: None }
    }

    /// What the job's terminal is to be like.
    pub fn describe(&self) -> Attach {
        let modes = self.saved.clone().or_else(|| termios::tcgetattr(io::stdin()).ok());
        Attach {
            drained_attempt: None,
            modes: modes.as_ref().map(terminal::describe),
            window: size(),
        }
    }

    pub fn set_wanted(&mut self, is_wanted: bool) {
        self.is_wanted = is_wanted && self.interaction != Interaction::Pipes;
        if self.is_wanted { self.refresh() } else { self.restore() }
    }

    /// Makes it raw if it should be. A shell may have changed it while this command was stopped.
    pub fn refresh(&mut self) {
        if !self.is_wanted || is_in_background() {
            return;
        }
        self.saved = self.saved.take().or_else(|| termios::tcgetattr(io::stdin()).ok());
        let Some(saved) = &self.saved else { return };
        let mut raw = saved.clone();
        raw.make_raw();
        if self.interaction == Interaction::Terminal {
            raw.local_modes |= saved.local_modes & LocalModes::ISIG;
        }
        set(&raw);
    }

    /// Gives back the user's modes, until the next [`Self::refresh`].
    pub fn restore(&mut self) {
        // In the background the terminal is another's, and to touch it would stop this command.
        if let Some(saved) = self.saved.take().filter(|_| !is_in_background()) {
            set(&saved);
        }
    }
}

/// The size of whichever standard stream is a terminal.
pub fn size() -> Option<WindowSize> {
    let size = terminal::size_of(io::stdin());
    size.or_else(|| terminal::size_of(io::stdout())).or_else(|| terminal::size_of(io::stderr()))
}

/// Whether standard input is this session's terminal, and another process group has it.
pub fn is_in_background() -> bool {
    termios::tcgetpgrp(io::stdin()).is_ok_and(|foreground| foreground != getpgrp())
}

fn set(modes: &Termios) {
    // It fails only if the terminal has gone.
    let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, modes);
}
