//! One interactive job, from its submission to its end, through any number of connections.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use muster_messages::frame::Body;
use muster_messages::stream_request::Purpose;
use muster_messages::{
    Attach, Channel, Data, Finished, FollowRequest, StreamRequest, reply, request,
};
use muster_transport::flow::{Flow, read_frame};

use super::desk::Desk;
use super::{Stream, keyboard, write_all};
use crate::commands::client::ClientError;
use crate::commands::report::Report;

/// A job that is out of reach for this long gives the terminal back, so that Ctrl-C works.
const RAW_PATIENCE: Duration = Duration::from_secs(3);

/// As in a shell, for a command that has died of SIGPIPE.
const READER_GONE: u8 = 141;

/// What to say when an attempt starts on this host.
pub type Banner<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A job's seat at the desk. Dropping it gives the terminal back.
pub struct Attachment {
    desk: Arc<Desk>,
    job: u64,
    flow: Arc<Flow>,
    attempt: Option<u32>,
    drained_attempt: Option<u32>,
}

impl Attachment {
    pub(super) fn new(desk: Arc<Desk>, job: u64, flow: Arc<Flow>) -> Self {
        Self { desk, job, flow, attempt: None, drained_attempt: None }
    }

    /// Carries the job's streams until it has finished. An error is the command's last report.
    pub fn see_through(mut self, banner: Banner) -> Result<Finished, Report> {
        let job = self.job;
        let lost = |cause: ClientError| Report::failure(format!("Lost job <{job}>: {cause}"));
        while let Some(stream) = self.open().map_err(lost)? {
            if self.attempt.replace(stream.opened.attempt) != Some(stream.opened.attempt) {
                self.flow.forget_received();
                banner(&stream.opened.host).map(|line| Report::notice(line).print());
            }
            self.carry(stream).map_err(|error| match error.kind() {
                ErrorKind::BrokenPipe => Report { code: READER_GONE, ..Report::default() },
                _ => Report::failure(format!("Cannot pass on the output of job <{job}>: {error}")),
            })?;
        }
        let (client, is_cut_short) =
            (self.desk.client.clone(), self.attempt != self.drained_attempt);
        drop(self);
        if is_cut_short {
            Report::notice(format!("The end of the output of job <{job}> may be lost.")).print();
        }
        match client.ask(request::Body::Follow(FollowRequest { job, until_dispatch: false })) {
            Ok(reply::Body::Finished(finished)) => Ok(finished),
            Ok(_) => Err(lost(ClientError::UnexpectedReply)),
            Err(error) => Err(lost(error)),
        }
    }

    /// `None` once there is no more to be had of the job.
    fn open(&self) -> Result<Option<Stream>, ClientError> {
        let described = self.desk.state().keyboard.describe();
        let attach = Attach { drained_attempt: self.drained_attempt, ..described };
        let request =
            StreamRequest { job: self.job, index: 0, purpose: Some(Purpose::Attach(attach)) };
        let began = Instant::now();
        let on_wait = || {
            if began.elapsed() > RAW_PATIENCE {
                self.desk.set_live(self.job, false);
            }
        };
        Ok(super::open(&self.desk.client, &request, on_wait)?.ok())
    }

    /// Returns when the connection has ended. An error is this command's own.
    fn carry(&mut self, mut stream: Stream) -> io::Result<()> {
        self.flow.connect(&stream.connection, None)?;
        while let Ok(body) = read_frame(&mut stream.reader) {
            match body {
                Body::Begun(_) => {
                    self.desk.set_live(self.job, true);
                    // It may have changed while the job was pending or out of reach.
                    keyboard::size().inspect(|&size| self.flow.notify(Body::Resize(size)));
                }
                Body::Data(data) if self.flow.accept(&data)? => self.show(&data)?,
                Body::Taken(offset) => self.flow.on_taken(offset),
                _ => {}
            }
        }
        self.flow.disconnect(&stream.connection);
        Ok(())
    }

    fn show(&mut self, data: &Data) -> io::Result<()> {
        match data.channel() {
            Channel::Error => write_all(io::stderr(), &data.bytes)?,
            _ => write_all(io::stdout(), &data.bytes)?,
        }
        if data.is_last {
            self.drained_attempt = self.attempt;
            self.desk.set_live(self.job, false);
        }
        self.flow.confirm(data);
        Ok(())
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.flow.close();
        self.desk.unseat(self.job);
    }
}
