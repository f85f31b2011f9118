//! A terminal's modes and size, in the form in which they travel.

use std::io;
use std::os::fd::AsFd;

use muster_messages::{TerminalKey, TerminalModes, WindowSize};
use rustix::termios::{
    self, InputModes, LocalModes, OutputModes, SpecialCodeIndex as Key, Termios, Winsize,
};

const KEYS: [(&str, Key); 16] = [
    ("VINTR", Key::VINTR),
    ("VQUIT", Key::VQUIT),
    ("VERASE", Key::VERASE),
    ("VKILL", Key::VKILL),
    ("VEOF", Key::VEOF),
    ("VTIME", Key::VTIME),
    ("VMIN", Key::VMIN),
    ("VSTART", Key::VSTART),
    ("VSTOP", Key::VSTOP),
    ("VSUSP", Key::VSUSP),
    ("VEOL", Key::VEOL),
    ("VEOL2", Key::VEOL2),
    ("VREPRINT", Key::VREPRINT),
    ("VDISCARD", Key::VDISCARD),
    ("VWERASE", Key::VWERASE),
    ("VLNEXT", Key::VLNEXT),
];

/// All of `modes` but those of the line, which mean nothing to a pseudo-terminal.
pub fn describe(modes: &Termios) -> TerminalModes {
    let input = modes.input_modes.iter_names().map(|(name, _)| name);
    let output = modes.output_modes.iter_names().map(|(name, _)| name);
    let local = modes.local_modes.iter_names().map(|(name, _)| name);
    let key = |(name, key): (&str, Key)| TerminalKey {
        name: name.into(),
        byte: modes.special_codes[key].into(),
    };
    let flags = input.chain(output).chain(local).map(String::from).collect();
    TerminalModes { flags, keys: KEYS.map(key).into() }
}

/// Makes `modes` as described. What this host does not know is left out.
pub fn imitate(described: &TerminalModes, modes: &mut Termios) {
    let names = || described.flags.iter().map(String::as_str);
    modes.input_modes = names().filter_map(InputModes::from_name).collect();
    modes.output_modes = names().filter_map(OutputModes::from_name).collect();
    modes.local_modes = names().filter_map(LocalModes::from_name).collect();
    for (name, key) in KEYS {
        if let Some(given) = described.keys.iter().find(|given| given.name == name) {
            modes.special_codes[key] = given.byte.try_into().unwrap_or_default();
        }
    }
}

/// `None` if it is not a terminal.
pub fn size_of(terminal: impl AsFd) -> Option<WindowSize> {
    let size = termios::tcgetwinsize(terminal).ok()?;
    Some(WindowSize {
        rows: size.ws_row.into(),
        columns: size.ws_col.into(),
        width_pixels: size.ws_xpixel.into(),
        height_pixels: size.ws_ypixel.into(),
    })
}

/// The kernel sends WINCH to the foreground if this is a change.
pub fn resize(terminal: impl AsFd, size: &WindowSize) -> io::Result<()> {
    let [ws_row, ws_col, ws_xpixel, ws_ypixel] =
        [size.rows, size.columns, size.width_pixels, size.height_pixels]
            .map(|count| count.try_into().unwrap_or(u16::MAX));
    Ok(termios::tcsetwinsize(terminal, Winsize { ws_row, ws_col, ws_xpixel, ws_ypixel })?)
}
