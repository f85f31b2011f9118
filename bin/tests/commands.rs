//! The commands' client, against a mock slave.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use muster::commands::client::{Client, ClientError};
use muster_messages::{
    JobPage, JobQuery, JobView, Reply, Request, Submission, Submitted, WaitRequest, Waited,
    Waiting, reply, request,
};
use muster_transport::local;
use tempfile::TempDir;

const SHORT: Duration = Duration::from_millis(100);

type Answer = Result<Vec<reply::Body>, ClientError>;

struct MockSlave {
    directory: TempDir,
}

impl MockSlave {
    fn new() -> Self {
        Self { directory: tempfile::tempdir().unwrap() }
    }

    fn socket(&self) -> PathBuf {
        self.directory.path().join("slave.sock")
    }

    fn listen(&self) -> UnixListener {
        local::bind(&self.socket()).unwrap()
    }

    fn client(&self) -> Client {
        Client::at(self.socket())
    }
}

fn ask(client: Client, body: request::Body) -> Receiver<Answer> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(client.ask_all(body)));
    receiver
}

/// Takes one request and sends `replies`. The connection ends when the stream is dropped.
fn serve(listener: &UnixListener, replies: &[Reply]) -> (Request, UnixStream) {
    let (mut stream, _) = listener.accept().unwrap();
    let request = local::read(&mut stream).unwrap();
    replies.iter().for_each(|reply| local::write(&mut stream, reply).unwrap());
    (request, stream)
}

fn submit() -> request::Body {
    request::Body::Submit(Submission::default())
}

fn submitted() -> reply::Body {
    reply::Body::Submitted(Submitted { job: 7, queue: "normal".into(), ..Submitted::default() })
}

fn wait() -> request::Body {
    request::Body::Wait(WaitRequest::default())
}

fn waiting() -> Reply {
    Reply::partial(reply::Body::Waiting(Waiting {}))
}

fn page(job: u64) -> reply::Body {
    let jobs = vec![JobView { job, ..JobView::default() }];
    reply::Body::Jobs(JobPage { jobs, not_found: Vec::new() })
}

#[test]
fn a_request_keeps_its_id_until_a_slave_comes_and_answers() {
    let slave = MockSlave::new();
    let answer = ask(slave.client(), submit());
    assert!(answer.recv_timeout(SHORT).is_err(), "it gave up on a missing socket");
    let listener = slave.listen();
    let (first, _) = serve(&listener, &[]);
    let (second, _) = serve(&listener, &[Reply::last(submitted())]);
    assert_eq!(answer.recv().unwrap().unwrap(), [submitted()]);
    assert_eq!(first.id.len(), 16);
    assert_eq!(first, second);

    let answer = ask(slave.client(), submit());
    let (another, _) = serve(&listener, &[Reply::refusal("x: No such queue")]);
    assert_ne!(another.id, first.id);
    let error = answer.recv().unwrap().unwrap_err();
    assert!(matches!(error, ClientError::Refused(reason) if reason == "x: No such queue"));
}

#[test]
fn the_pages_of_a_broken_try_are_discarded() {
    let slave = MockSlave::new();
    let listener = slave.listen();
    let answer = ask(slave.client(), request::Body::Jobs(JobQuery::default()));
    serve(&listener, &[Reply::partial(page(1))]);
    serve(&listener, &[Reply::partial(page(1)), Reply::last(page(2))]);
    assert_eq!(answer.recv().unwrap().unwrap(), [page(1), page(2)]);
}

#[test]
fn an_undelivered_request_fails_with_the_socket_and_the_cause() {
    let slave = MockSlave::new();
    let start = Instant::now();
    let error = slave.client().with_deadline(SHORT).ask(submit()).unwrap_err();
    assert!(start.elapsed() >= SHORT);
    let expected = format!(
        "The slave at {} could not be reached: No such file or directory (os error 2)",
        slave.socket().display()
    );
    assert_eq!(error.to_string(), expected);
}

#[test]
fn only_a_delivered_change_has_an_unknown_outcome() {
    let slave = MockSlave::new();
    let _silent = slave.listen();
    let client = slave.client().with_deadline(SHORT);
    assert!(matches!(client.ask(submit()), Err(ClientError::OutcomeUnknown { .. })));
    assert!(matches!(client.ask(wait()), Err(ClientError::NoLeader)));
}

#[test]
fn a_waiting_request_outlasts_the_deadline_which_starts_afresh_after_a_break() {
    let slave = MockSlave::new();
    let listener = slave.listen();
    let deadline = Duration::from_secs(1);
    let answer = ask(slave.client().with_deadline(deadline), wait());
    let held = serve(&listener, &[waiting()]);
    assert!(answer.recv_timeout(deadline + SHORT).is_err(), "it gave up while waiting");
    drop(held);
    let waited = reply::Body::Waited(Waited { satisfied: true });
    serve(&listener, &[waiting(), Reply::last(waited.clone())]);
    assert_eq!(answer.recv().unwrap().unwrap(), [waited]);
}

#[test]
fn a_timeout_ends_a_waiting_request() {
    let slave = MockSlave::new();
    let listener = slave.listen();
    let answer = ask(slave.client().with_timeout(5 * SHORT), wait());
    let _held = serve(&listener, &[waiting()]);
    assert!(matches!(answer.recv().unwrap(), Err(ClientError::TimedOut)));
}

#[test]
fn a_refusal_is_heard_from_a_slave_that_reads_nothing() {
    let slave = MockSlave::new();
    let listener = slave.listen();
    let large = Submission { script: vec![b'x'; 4 << 20], ..Submission::default() };
    let answer = ask(slave.client().with_deadline(50 * SHORT), request::Body::Submit(large));
    local::write(&mut listener.accept().unwrap().0, &Reply::refusal("Unknown user")).unwrap();
    assert!(matches!(answer.recv().unwrap(), Err(ClientError::Refused(_))));
}
