//! What is written from the commands' tables: the examples of `-h`, the manual pages, and
//! `docs/compatibility.md`.

#[cfg(test)]
mod compatibility;
mod examples;
mod pages;

pub use self::pages::pages;

/// The part of `-h` that follows the options. A subcommand has none.
pub(super) fn examples(command: &str) -> String {
    let example = |(line, effect): &(&str, &str)| format!("  {line}\n      {effect}\n");
    match examples::of(command) {
        [] => String::new(),
        examples => format!("\nExamples:\n{}", examples.iter().map(example).collect::<String>()),
    }
}
