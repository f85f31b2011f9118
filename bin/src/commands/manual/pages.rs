//! A manual page for each command.

use roff::{Inline, Roff, bold, italic, roman};

use super::examples;
use crate::commands::options::OptionSpec;
use crate::commands::{Command, all, badmin};

/// The name and the roff text of each page of section 1.
pub fn pages() -> impl Iterator<Item = (&'static str, String)> {
    all().map(|command| (command.name, page(command)))
}

fn page(command: &Command) -> String {
    let (name, release) = (command.name, concat!("Muster ", env!("CARGO_PKG_VERSION")));
    let headline = command.summary.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let mut page = Roff::new();
    page.control("TH", [name.to_uppercase().as_str(), "1", "\"\"", release, "Muster Manual"]);
    page.control("SH", ["NAME"]).text([roman(format!("{name} - {headline}"))]);
    page.control("SH", ["SYNOPSIS"]).text(synopsis(name, command));
    page.control("SH", ["DESCRIPTION"]).text([roman(command.summary)]);
    page.control("SH", ["OPTIONS"]);
    add_options(&mut page, command.syntax.all());
    if let Some(menu) = badmin::menu(name) {
        page.control("SH", ["SUBCOMMANDS"]);
        for subcommand in menu.subcommands {
            page.control("SS", [subcommand.name]);
            page.text(synopsis(&format!("{name} {}", subcommand.name), subcommand));
            page.control("PP", []).text([roman(subcommand.summary)]);
            add_options(&mut page, subcommand.syntax.options.iter());
        }
    }
    page.control("SH", ["EXAMPLES"]);
    for (line, effect) in examples::of(name) {
        page.control("TP", []).text([bold(*line)]).text([roman(*effect)]);
    }
    page.control("SH", ["SEE ALSO"]).text([bold("muster"), roman("(1)")]);
    page.render()
}

fn synopsis(name: &str, command: &Command) -> [Inline; 2] {
    [bold(name), roman(format!(" [options] {}", command.syntax.operands.usage()).trim_end())]
}

fn add_options(page: &mut Roff, options: impl Iterator<Item = &'static OptionSpec>) {
    let (honoured, refused): (Vec<_>, Vec<_>) = options.partition(|option| option.honoured);
    for option in honoured {
        let mut term = vec![bold(format!("-{}", option.name))];
        if !option.value.is_empty() {
            term.extend([roman(" "), italic(option.value)]);
        }
        page.control("TP", []).text(term).text([roman(option.help)]);
    }
    if !refused.is_empty() {
        let names: Vec<_> = refused.iter().map(|option| format!("-{}", option.name)).collect();
        page.control("PP", [])
            .text([roman(format!("Not supported by Muster: {}", names.join(" ")))]);
    }
}
