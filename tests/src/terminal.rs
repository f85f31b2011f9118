//! A person at a real terminal, in an interactive bash.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};

use crate::Shell;
use crate::wait::poll;

/// A pseudo-terminal, and the shell on it. Dropping it ends the shell and what that runs.
pub struct Terminal {
    master: File,
    shell: Child,
    /// What has been shown and not yet expected.
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Shell {
    /// Opens a terminal of 24 rows and 80 columns. Its shell prompts with `here> `, and a shell in
    /// a job with the job's ID, as in `job7> `.
    #[track_caller]
    pub fn terminal(&self) -> Terminal {
        let master =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        let (name, flags) = (pty::ptsname(&master, Vec::new()), OFlags::NOCTTY | OFlags::CLOEXEC);
        let slave = rustix::fs::open(name.unwrap(), OFlags::RDWR | flags, Mode::empty()).unwrap();
        self.write("prompt", "PS1='${LSB_JOBID:+job}${LSB_JOBID:-here}> '; unset HISTFILE\n");
        let line = b"exec setsid --ctty env --default-signal bash --rcfile prompt";
        let mut command = self.with("TERM", "dumb").command(line);
        let stream = || slave.try_clone().unwrap();
        let shell = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
        let terminal = Terminal { master: master.into(), shell, screen: Arc::default() };
        terminal.resize(24, 80);
        let (mut master, screen) = (terminal.master.try_clone().unwrap(), terminal.screen.clone());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = master.read(&mut buffer) {
                screen.lock().unwrap().extend(&buffer[..count]);
            }
        });
        terminal.expect("here> ");
        terminal
    }
}

impl Terminal {
    /// Types `keys`.
    pub fn press(&self, keys: &str) {
        (&self.master).write_all(keys.as_bytes()).unwrap();
    }

    /// Types `line` and Enter, and goes on as [`Self::expect`].
    #[track_caller]
    pub fn enter(&self, line: &str, awaited: &str) -> String {
        self.press(&format!("{line}\r"));
        self.expect(awaited)
    }

    /// Waits until `text` is shown, and returns what came since the last wait.
    #[track_caller]
    pub fn expect(&self, text: &str) -> String {
        let shown = poll(|| {
            let mut screen = self.screen.lock().unwrap();
            let at = screen.windows(text.len()).position(|window| window == text.as_bytes())?;
            Some(screen.drain(..at + text.len()).collect::<Vec<_>>())
        });
        let Some(shown) = shown else {
            let screen = self.screen.lock().unwrap();
            panic!("{text:?} never came after {:?}", String::from_utf8_lossy(&screen))
        };
        String::from_utf8_lossy(&shown).into()
    }

    /// Changes the window's size.
    pub fn resize(&self, ws_row: u16, ws_col: u16) {
        let size = Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&self.master, size).unwrap();
    }
}

impl Drop for Terminal {
    /// When a session's leader dies, the kernel hangs up on the foreground.
    fn drop(&mut self) {
        let _ = self.shell.kill().and_then(|()| self.shell.wait());
    }
}
