//! Reads what a site's own status command prints.

use muster_ledger::{Checkout, Handle, Licence, Status, UNCOUNTED};

use crate::CollectError;
use crate::text::{Answer, add, excerpt, note_gap, tokens, words};

const BAD_COUNT: &str = "has a count that is not a whole number";

/// Reads lines of these forms, whose words are divided by blanks:
///
/// ```text
/// licence NAME ISSUED IN_USE [RESERVED]
/// checkout NAME COUNT HOST PID HANDLE USER
/// gap TEXT
/// end
/// ```
///
/// `ISSUED` may be `uncounted`, and `PID` and `HANDLE` may be `-`. `USER` is the rest of its line.
/// A checkout comes after its licence, and `end` comes last. Blank lines and those that begin with
/// `#` are skipped. Any other line spoils the answer.
pub fn read_site_status(bytes: &[u8]) -> Result<Status, CollectError> {
    let answer = Answer::new(bytes);
    let is_said = |(text, _): &(&str, usize)| !text.is_empty() && !text.starts_with('#');
    let mut lines: Vec<_> = answer.lines().zip(1..).filter(is_said).collect();
    if !lines.iter().any(|(text, _)| *text == "end") {
        return Err(answer.cut_off());
    }
    lines.pop_if(|(text, _)| *text == "end");
    let mut status = Status::default();
    for (text, number) in lines {
        let bad_line = |fault| CollectError::BadLine { number, fault, text: excerpt(text) };
        take(&mut status, &words(text)).map_err(bad_line)?;
    }
    Ok(status)
}

fn take(status: &mut Status, words: &[&str]) -> Result<(), &'static str> {
    match *words {
        ["licence" | "license", name, issued, in_use] => {
            add(status, name, pool(issued, in_use, "0")?)
        }
        ["licence" | "license", name, issued, in_use, reserved] => {
            add(status, name, pool(issued, in_use, reserved)?);
        }
        ["licence" | "license", ..] => {
            return Err("is not `licence NAME ISSUED IN_USE [RESERVED]`");
        }
        ["checkout", name, count, host, pid, handle, ref user @ ..] if !user.is_empty() => {
            let licence = status.licences.get_mut(name).ok_or("comes before its licence")?;
            let pid = given(pid).map(str::parse).transpose();
            licence.checkouts.push(Checkout {
                user: user.join(" "),
                host: host.into(),
                display: String::new(),
                pid: pid.map_err(|_| "has a PID that is neither a number nor `-`")?,
                tokens: tokens(count).ok_or(BAD_COUNT)?,
                handle: Handle { id: given(handle).unwrap_or("").into(), ..Handle::default() },
            });
        }
        ["checkout", ..] => return Err("is not `checkout NAME COUNT HOST PID HANDLE USER`"),
        ["gap", ref text @ ..] => note_gap(status, &text.join(" ")),
        ["end", ..] => return Err("is not the last"),
        _ => return Err("does not begin with `licence`, `checkout`, `gap` or `end`"),
    }
    Ok(())
}

fn pool(issued: &str, in_use: &str, reserved: &str) -> Result<Licence, &'static str> {
    let count = |word| tokens(word).ok_or(BAD_COUNT);
    Ok(Licence {
        issued: if issued == "uncounted" { UNCOUNTED } else { count(issued)? },
        in_use: count(in_use)?,
        reserved: count(reserved)?,
        checkouts: Vec::new(),
    })
}

fn given(word: &str) -> Option<&str> {
    (word != "-").then_some(word)
}
