//! Tells apart the user, host and display of a checkout.
//!
//! Only blanks divide them, the user and the display may hold blanks too, and the display may be
//! missing. So with more than three words this is a guess. A wrong one makes the checkout count as
//! use outside the cluster.

use muster_ledger::Checkout;

use crate::text::words;

/// Reads what stands before `(vVERSION)`.
pub(super) fn read(text: &str, version: &str) -> Option<Checkout> {
    let mut words = words(text);
    if words.len() > 3 {
        words.pop_if(|word| is_vendors_note(word, version));
    }
    let hosts = || (1..words.len()).filter(|&position| is_host(words[position]));
    let has_display = |&host: &usize| host + 1 < words.len();
    let host = (hosts().filter(has_display).find(|&host| is_display(words[host + 1], words[host])))
        .or_else(|| hosts().find(|&host| host + 2 >= words.len()))
        .or((words.len() > 1).then_some(1))?;
    Some(Checkout {
        user: words[..host].join(" "),
        host: words[host].into(),
        display: words[host + 1..].join(" "),
        ..Checkout::default()
    })
}

/// Some vendors add a word, such as `2017.06`, `feature=abc` or `SUITE:Tool`.
fn is_vendors_note(word: &str, version: &str) -> bool {
    let is_pair = |(key, value): (&str, &str)| {
        is_host(key) && is_host(value) && value.starts_with(char::is_alphabetic)
    };
    word == version || word.split_once(['=', ':']).is_some_and(is_pair)
}

fn is_host(word: &str) -> bool {
    word.chars().all(is_plain) && !word.ends_with('.')
}

/// A terminal, an X display, a scramble of punctuation, or on Windows the host's name again.
fn is_display(word: &str, host: &str) -> bool {
    let is_in_name = |character| is_plain(character) || character == '\'';
    !word.chars().all(is_in_name) || word.to_lowercase().starts_with(&host.to_lowercase())
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_' | '.')
}
