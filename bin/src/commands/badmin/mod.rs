//! `badmin`, `lsadmin` and `bladmin`: each is a table of subcommands, and a prompt for them.

mod configuration;
mod history;
mod showconf;
mod switches;

use std::io::{self, BufRead, IsTerminal, Read, Write};

use bstr::BString;

use super::Command;
use super::options::{Operands, Options, Syntax, split};
use super::report::{Failure, Report};

pub const BADMIN: Command = Command {
    name: "badmin",
    summary: "Administers queues, hosts and the configuration. \"badmin help\" lists the subcommands.",
    syntax: SYNTAX,
    after_refusal: "",
    run: |options, _| BATCH.run(options),
};

pub const LSADMIN: Command = Command {
    name: "lsadmin",
    summary: "Checks, shows or applies the configuration. \"lsadmin help\" lists the subcommands.",
    syntax: SYNTAX,
    after_refusal: "",
    run: |options, _| LOAD.run(options),
};

pub const BLADMIN: Command = Command {
    name: "bladmin",
    summary: "Checks or applies the configuration of licences. \"bladmin help\" lists the subcommands.",
    syntax: SYNTAX,
    after_refusal: "",
    run: |options, _| LICENCES.run(options),
};

const SYNTAX: Syntax =
    Syntax { options: &[], operands: Operands::Last("[subcommand [argument]...]") };

const BATCH: Menu = Menu {
    name: "badmin",
    subcommands: &[
        configuration::CKCONFIG,
        configuration::RECONFIG,
        configuration::MBDRESTART,
        switches::QOPEN,
        switches::QCLOSE,
        switches::QACT,
        switches::QINACT,
        switches::HOPEN,
        switches::HCLOSE,
        history::QHIST,
        history::HHIST,
        history::MBDHIST,
        history::HIST,
        showconf::OF_BATCH,
    ],
    refused: "diagnose gpdebug hghostadd hghostdel hpower hrestart hshutdown hstartup mbddebug \
              mbdtime perflog perfmon rc sbddebug sbdtime schddebug schdtime security showstatus",
};

const LOAD: Menu = Menu {
    name: "lsadmin",
    subcommands: &[configuration::CKCONFIG, configuration::RECONFIG, showconf::OF_LOAD],
    refused: "limdebug limlock limrestart limshutdown limstartup limtime limunlock resdebug \
              reslogoff reslogon resrestart resshutdown resstartup restime",
};

const LICENCES: Menu = Menu {
    name: "bladmin",
    subcommands: &[configuration::CKCONFIG, configuration::RECONFIG_LICENCES],
    refused: "blcdebug blddebug bldtime shutdown",
};

/// The longest line at the prompt: room for every host by name.
const LINE_BYTES: u64 = 4 << 20;

pub struct Menu {
    name: &'static str,
    pub subcommands: &'static [Command],
    /// LSF's other subcommands.
    pub refused: &'static str,
}

/// The subcommands of `command`, if it has any.
pub fn menu(command: &str) -> Option<Menu> {
    [BATCH, LOAD, LICENCES].into_iter().find(|menu| menu.name == command)
}

impl Menu {
    fn run(&self, options: Options) -> Result<Report, Failure> {
        match options.operands.split_first() {
            Some((name, words)) => Ok(self.report(name, words)),
            None => Ok(Report { code: self.prompt()?, ..Report::default() }),
        }
    }

    fn report(&self, name: &BString, words: &[BString]) -> Report {
        let find = |name: &BString| self.subcommands.iter().find(|it| name == it.name);
        if let Some(subcommand) = find(name) {
            subcommand.report(words.to_vec())
        } else if name == "help" || name == "?" {
            match words.first() {
                None => self.help(),
                Some(topic) if topic == "help" || topic == "?" => self.help(),
                Some(topic) => self.report(topic, &["-h".into()]),
            }
        } else if self.refused.split(' ').any(|refused| name == refused) {
            Report::failure(format!("{name}: Subcommand is not supported by Muster"))
        } else {
            Report::failure(format!("Invalid command <{name}>. Try \"{} help\"", self.name))
        }
    }

    fn help(&self) -> Report {
        let mut report = Report::default();
        let own = [("help", "Lists these, or the options of one."), ("quit", "Leaves the prompt.")];
        for (name, summary) in self.subcommands.iter().map(|it| (it.name, it.summary)).chain(own) {
            report.line(format!("{name:11} {summary}"));
        }
        report
    }

    /// Runs each line of standard input, and fails if any does.
    fn prompt(&self) -> Result<u8, Failure> {
        let mut code = 0;
        while let Some(line) = ask(&format!("{}>", self.name))? {
            let report = match split(&line).as_deref() {
                Ok([]) => continue,
                Ok([name, ..]) if name == "quit" => break,
                Ok([name, words @ ..]) => self.report(name, words),
                Err(reason) => Report::failure(reason),
            };
            code = code.max(report.print());
        }
        Ok(code)
    }
}

/// The next line of standard input. Only a terminal is shown the `question`.
fn ask(question: &str) -> Result<Option<Vec<u8>>, Failure> {
    if io::stdin().is_terminal() {
        let _ = write!(io::stderr(), "{question} ");
    }
    let mut line = Vec::new();
    match io::stdin().lock().take(LINE_BYTES + 1).read_until(b'\n', &mut line) {
        Ok(0) => Ok(None),
        Ok(length) if length as u64 <= LINE_BYTES => Ok(Some(line)),
        Ok(_) => Err(Failure::Other(format!("A line is longer than {LINE_BYTES} characters"))),
        Err(error) => Err(Failure::Other(format!("Cannot read standard input: {error}"))),
    }
}
