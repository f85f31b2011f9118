//! `bpeek`: shows what a running job has written.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::Duration;

use muster_messages::frame::Body;
use muster_messages::stream_request::Purpose;
use muster_messages::{
    Channel, Data, JobQuery, JobState, Obstacle, Peek, StreamRequest, reply, request,
};
use muster_transport::flow::read_frame;

use super::Command;
use super::client::{Client, ClientError};
use super::options::{Operands, OptionSpec, Options, Syntax, honoured};
use super::report::{Failure, Report};
use super::selection::{Selection, show_reference};
use super::site::Site;
use super::streams::{self, write_all};

pub const COMMAND: Command = Command {
    name: "bpeek",
    summary: "Shows the output of a running job: by default, your newest.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[job | job[index]]") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("f", "", "Go on showing new output until the job ends"),
    honoured("J", "name", "Your newest job of this name"),
    honoured("q", "queue", "Your newest job in this queue"),
    honoured("m", "host", "Your newest job on this host"),
];

/// Between a broken stream and the next.
const PAUSE: Duration = Duration::from_millis(200);
/// How many streams in a row may break before they have brought anything.
const MOST_BARREN_STREAMS: u32 = 5;

/// One element of a job.
#[derive(Clone, Copy)]
struct Target {
    job: u64,
    index: u32,
}

/// How far the output has been shown.
struct Viewer {
    peek: Peek,
    attempt: Option<u32>,
    announced: Vec<Channel>,
}

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let (selection, client) = (Selection::read(&options)?, site.client()?);
    let target = find(&client, selection)?;
    let peek = Peek { follows: options.has("f"), ..Peek::default() };
    let mut viewer = Viewer { peek, attempt: None, announced: Vec::new() };
    match viewer.watch(&client, target) {
        Ok(()) => Ok(Report::default()),
        Err(problem) => Err(Failure::Other(format!("Job <{target}> : {problem}."))),
    }
}

/// The newest job that matches, and of an array the first element that runs.
fn find(client: &Client, selection: Selection) -> Result<Target, Failure> {
    use JobState::{Done, Exit, Pend, Psusp, Run, Ssusp, Unkwn, Ususp};

    let (none, states) = match selection.jobs.as_slice() {
        [] => ("No unfinished job found".into(), &[Pend, Psusp, Run, Ssusp, Ususp, Unkwn][..]),
        [named] => (format!("Job <{}> : No matching job found.", show_reference(named)), &[][..]),
        _ => return Err(Failure::Usage("only one job may be named".into())),
    };
    let states = states.iter().map(|&state| state.into()).collect();
    let Selection { jobs, filter, .. } = selection;
    let query = JobQuery { jobs, filter: Some(filter), states, ..JobQuery::default() };
    let pages = client.ask_all(request::Body::Jobs(query))?.into_iter();
    let jobs = pages.flat_map(|page| match page {
        reply::Body::Jobs(page) => page.jobs,
        _ => Vec::new(),
    });
    let elements = jobs.flat_map(|job| job.elements.into_iter().map(move |it| (job.job, it)));
    let best = elements.min_by_key(|(job, element)| {
        let rank = match element.state() {
            Pend | Psusp => 1,
            Done | Exit => 2,
            _ => 0,
        };
        (u64::MAX - job, rank)
    });
    best.map(|(job, element)| Target { job, index: element.index }).ok_or(Failure::Other(none))
}

impl Viewer {
    fn watch(&mut self, client: &Client, Target { job, index }: Target) -> Result<(), String> {
        let mut barren_streams = 0;
        while barren_streams < MOST_BARREN_STREAMS {
            let request = StreamRequest { job, index, purpose: Some(Purpose::Peek(self.peek)) };
            let opened = streams::open(client, &request, || {});
            let mut stream = match (opened.map_err(|it: ClientError| it.to_string())?, self.attempt)
            {
                (Ok(stream), known) if known.is_none_or(|it| it == stream.opened.attempt) => stream,
                (_, Some(_)) => return Err("Ended while it was out of reach".into()),
                (Err(Obstacle::NotStarted), None) => return Err("Not yet started".into()),
                (_, None) => return Err("Already finished".into()),
            };
            self.attempt = Some(stream.opened.attempt);
            barren_streams += 1;
            while let Ok(body) = read_frame(&mut stream.reader) {
                barren_streams = 0;
                match body {
                    Body::Data(data) => match self.show(&data) {
                        Ok(()) if !data.is_last => {}
                        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                            return Err(format!("Cannot write to standard output: {error}"));
                        }
                        _ => return Ok(()),
                    },
                    Body::Failure(problem) => return Err(problem),
                    _ => {}
                }
            }
            thread::sleep(PAUSE);
        }
        Err("Its host does not send its output; see the log of that host's slave".into())
    }

    fn show(&mut self, data: &Data) -> io::Result<()> {
        write_all(io::stdout(), self.heading(data).as_bytes())?;
        match data.channel() {
            Channel::Output => self.peek.output_offset = data.end(),
            Channel::Error => self.peek.error_offset = data.end(),
            _ => {}
        }
        write_all(io::stdout(), &data.bytes)
    }

    /// Each stream is announced once, and again whenever its text follows the other's.
    fn heading(&mut self, data: &Data) -> &'static str {
        let channel = if data.is_last { Channel::Output } else { data.channel() };
        let is_known = self.announced.contains(&channel);
        if is_known && (data.bytes.is_empty() || self.announced.last() == Some(&channel)) {
            return "";
        }
        self.announced.retain(|other| *other != channel);
        self.announced.push(channel);
        match (channel, is_known) {
            (Channel::Error, _) => "\n<< output from stderr >>\n",
            (_, true) => "\n<< output from stdout >>\n",
            (_, false) => "<< output from stdout >>\n",
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.index {
            0 => write!(formatter, "{}", self.job),
            index => write!(formatter, "{}[{index}]", self.job),
        }
    }
}
