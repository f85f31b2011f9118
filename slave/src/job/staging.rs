//! Copies files between a job and the host on which it was submitted: those of `-f`, and the output
//! of a job from another cluster. All of this runs as the job's user, and asks as any command does.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use muster_messages::frame::Body;
use muster_messages::stream_request::Purpose;
use muster_messages::{
    Channel, Data, Frame, Obstacle, Parcel, Reply, Request, Start, StreamReply, StreamRequest,
    parcel, reply, request, stream_reply,
};
use muster_model::Transfer;
use muster_transport::flow::read_frame;
use muster_transport::local;

use super::output::{Asked, NULL};
use super::{Job, paths};
use crate::platform;
use crate::streams::parcel::{Broken, identity, receive, send};

/// For how long a host that cannot be reached is tried. The job keeps its slots meanwhile.
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_secs(1);

/// How long a stream may stand still.
const SILENCE: Duration = Duration::from_secs(60);

/// Copies the files of one job, within one stretch of patience.
pub struct Courier<'a> {
    job: &'a Job<'a>,
    deadline: Instant,
    /// Called whenever it has got further.
    on_progress: &'a dyn Fn(),
}

/// The file that `parcel` means on the host of the submission. `start` has only that `-f`.
pub fn home_file(start: &Start, parcel: &Parcel) -> Option<Asked> {
    match parcel.file? {
        parcel::File::Transfer(_) => {
            let Transfer { local, appends, .. } = transfers(start).next()?;
            let directory = paths::path(start.files.as_ref()?.submit_directory.clone());
            Some(Asked::plain(directory.join(paths::of_element(start, &local)), !appends))
        }
        parcel::File::Output(channel) => {
            let [output, error] = Asked::outputs(start, &home_directory(start)?);
            if channel == i32::from(Channel::Error) { error } else { output }
        }
    }
}

/// The job's working directory may be one that only its own cluster has.
fn home_directory(start: &Start) -> Option<PathBuf> {
    match paths::working_directory(start) {
        (directory, is_to_be_made)
            if directory.is_dir() || (is_to_be_made && fs::create_dir_all(&directory).is_ok()) =>
        {
            Some(directory)
        }
        _ => Some(paths::path(start.files.as_ref()?.submit_directory.clone())),
    }
}

fn transfers(start: &Start) -> impl Iterator<Item = Transfer> {
    start
        .extras
        .iter()
        .flat_map(|extras| &extras.transfers)
        .filter_map(|text| Transfer::parse(text))
}

impl Job<'_> {
    pub(super) fn courier<'a>(&'a self, on_progress: &'a dyn Fn()) -> Courier<'a> {
        Courier { job: self, deadline: Instant::now() + PATIENCE, on_progress }
    }

    /// Whether `asked`, the file of `-o` or `-e`, is in another cluster.
    pub(super) fn sends_home(&self, asked: &Asked) -> bool {
        self.start.guest.as_ref().is_some_and(|guest| guest.sends_output)
            && asked.path != Path::new(NULL)
    }

    pub(super) fn has_files_to_return(&self) -> bool {
        transfers(self.start).any(|transfer| transfer.comes_back)
    }
}

impl Courier<'_> {
    /// Fetches the files of `-f` into `directory`.
    pub fn fetch_files(&self, directory: &Path) -> anyhow::Result<()> {
        for (file, path) in self.files(directory, |transfer| transfer.goes_out) {
            let parcel = Parcel { file: Some(file), is_delivery: false, identity: identity(&path) };
            let fetched = self.persist(&parcel, |stream| {
                let mut whole = receive(stream, path.parent())?;
                // Another element of the array may be reading what this replaces.
                let mut builder = tempfile::Builder::new();
                builder.permissions(Permissions::from_mode(0o666));
                let (mut target, draft) =
                    builder.tempfile_in(path.parent().unwrap_or(directory))?.into_parts();
                io::copy(&mut whole, &mut target)?;
                platform::close(target)?;
                Ok(draft.persist(&path)?)
            });
            fetched.with_context(|| format!("cannot fetch {}", path.display()))?;
        }
        Ok(())
    }

    /// Sends those of `-f` back from `directory`, and says what went wrong.
    pub fn return_files(&self, directory: &Path) -> Vec<String> {
        let files = self.files(directory, |transfer| transfer.comes_back);
        let failure = |(file, path): (_, PathBuf)| {
            let failure = self.deliver(file, identity(&path), || File::open(&path)).err()?;
            Some(format!("muster: cannot copy {} back: {failure:#}\n", path.display()))
        };
        files.filter_map(failure).collect()
    }

    /// Writes what `open` gives to `file`, unless that is the file with this `identity`.
    pub fn deliver<Source: Read>(
        &self,
        file: parcel::File,
        identity: Vec<u8>,
        open: impl Fn() -> io::Result<Source>,
    ) -> anyhow::Result<()> {
        self.persist(&Parcel { file: Some(file), is_delivery: true, identity }, |stream| {
            let mut source = open()?;
            let mut piece = Vec::new();
            while source.by_ref().take(1 << 20).read_to_end(&mut piece)? > 0 {
                send(&piece[..], stream).context(Broken)?;
                piece.clear();
                (self.on_progress)();
            }
            let last = Frame::from(Body::Data(Data { is_last: true, ..Data::default() }));
            local::write(stream, &last).context(Broken)?;
            next_step(stream).map(drop)
        })
    }

    fn files(
        &self,
        directory: &Path,
        is_meant: fn(&Transfer) -> bool,
    ) -> impl Iterator<Item = (parcel::File, PathBuf)> {
        let meant = (0..).zip(transfers(self.job.start)).filter(move |(_, it)| is_meant(it));
        meant.map(|(position, it)| {
            (
                parcel::File::Transfer(position),
                directory.join(paths::of_element(self.job.start, &it.remote)),
            )
        })
    }

    /// Runs `copy` on a stream for `parcel`, again and again while that breaks.
    fn persist(
        &self,
        parcel: &Parcel,
        copy: impl Fn(&mut UnixStream) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        loop {
            // Waiting is no reason to give up on a job that has been killed.
            (self.on_progress)();
            let tried = self.open(parcel).context(Broken).and_then(|stream| {
                let mut stream = stream.context("the link with its home has ended")?;
                match next_step(&mut stream)? {
                    true => copy(&mut stream),
                    false => Ok(()),
                }
            });
            match tried {
                Err(error) if error.is::<Broken>() && Instant::now() < self.deadline => {
                    thread::sleep(PAUSE)
                }
                outcome => return outcome,
            }
        }
    }

    /// `None` if there will never be one.
    fn open(&self, parcel: &Parcel) -> anyhow::Result<Option<UnixStream>> {
        let start = self.job.start;
        let (job, index) =
            start.guest.as_ref().map_or((start.job, start.index), |guest| (guest.job, 0));
        let asked = StreamRequest { job, index, purpose: Some(Purpose::Parcel(parcel.clone())) };
        let mut stream = local::connect(&paths::path(self.job.settings.socket.clone()))?;
        stream.set_read_timeout(Some(SILENCE))?;
        stream.set_write_timeout(Some(SILENCE))?;
        local::write(
            &mut stream,
            &Request { id: Vec::new(), body: Some(request::Body::Stream(asked)) },
        )?;
        loop {
            match local::read::<Reply>(&mut stream)?.body {
                Some(reply::Body::Stream(StreamReply {
                    body: Some(stream_reply::Body::Opened(_)),
                })) => return Ok(Some(stream)),
                Some(reply::Body::Stream(StreamReply {
                    body: Some(stream_reply::Body::Obstacle(obstacle)),
                })) if obstacle == i32::from(Obstacle::Finished) => return Ok(None),
                Some(reply::Body::Stream(StreamReply {
                    body: Some(stream_reply::Body::Delay(_)),
                })) => (self.on_progress)(),
                Some(reply::Body::Refusal(refusal)) => bail!(refusal.message),
                _ => bail!("the host of the submission has nothing for it"),
            }
        }
    }
}

/// Whether the far end is ready to copy, rather than done.
fn next_step(stream: &mut UnixStream) -> anyhow::Result<bool> {
    match read_frame(stream).context(Broken)? {
        Body::Failure(problem) => bail!(problem),
        body => Ok(matches!(body, Body::Begun(_))),
    }
}
