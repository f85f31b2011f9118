//! `bsub -I`, and the quiet jobs of `lsrun` and `lsgrun`.

use bstr::BString;
use muster_messages::{Interaction, Submitted};

use super::order::Order;
use super::program::Program;
use super::{SYNTAX, command_line, extras, files, follow};
use crate::commands::client::Client;
use crate::commands::options::Options;
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;
use crate::commands::streams::desk::{Attachment, Banner, Desk};

/// Is the standard streams of `job`, which has these `options`, and returns the report of its end.
pub fn attend(client: Client, job: u64, options: &Options) -> Result<Report, Failure> {
    let interaction = extras::interaction(options)?;
    // A terminal's keys still count when the job reads a file.
    let has_input = options.last_of(&["i", "is"]).is_none() || interaction != Interaction::Pipes;
    let attachment = Desk::new(client, interaction, has_input).seat(job)?;
    Report::notice("<<Waiting for dispatch ...>>").print();
    Ok(see_through(attachment, &|host| Some(format!("<<Starting on {host}>>"))))
}

/// The report of the job's end, which has its exit code.
pub fn see_through(attachment: Attachment, banner: Banner) -> Report {
    match attachment.see_through(banner) {
        Ok(finished) => follow::ending(finished.failure.as_ref(), true),
        Err(report) => report,
    }
}

/// A command line that runs `words` just as they are.
pub fn exact_line(words: &[BString]) -> BString {
    let quoted =
        |word: &BString| if word.is_empty() { b"''".into() } else { command_line::literal(word) };
    bstr::join(" ", words.iter().map(quoted)).into()
}

/// The text of a file that a person has written.
pub fn read_text(path: &bstr::BStr) -> Result<BString, Failure> {
    Ok(files::clean(path, &files::read(path)?)?.into_owned().into())
}

/// Submits `line` with these options of `bsub`, and says nothing.
pub fn submit_task(
    site: &Site,
    options: Vec<BString>,
    line: &BString,
) -> Result<Submitted, Failure> {
    let program = || Program::from_words(std::slice::from_ref(line));
    let mut submitted = Submitted::default();
    let note = |announced: &Submitted, _| {
        submitted.clone_from(announced);
        Report::default()
    };
    Order::gather(SYNTAX.parse(options)?, site, program)?.place_with(site, note)?;
    Ok(submitted)
}
