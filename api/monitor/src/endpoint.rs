//! Serves `/metrics`, `/health` and `/ready` to anyone, within bounds that keep that harmless.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use crate::Sheet;

/// The file in a daemon's directory that says where it listens, for Prometheus's `file_sd_configs`.
pub const TARGET_FILE: &str = "metrics.json";

/// However many ask, the daemon fills a sheet no more often than this.
const FRESHNESS: Duration = Duration::from_secs(1);
/// A daemon that takes longer to fill one counts as hung.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);
const MOST_CONNECTIONS: usize = 32;
const MOST_REQUEST_BYTES: usize = 16 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A socket that listens.
pub struct Endpoint(TcpListener);

/// The latest sheet, and how to get another.
struct Source<Fill> {
    fill: Fill,
    latest: Mutex<Option<(Instant, Option<Pages>)>>,
}

#[derive(Clone)]
struct Pages {
    metrics: String,
    troubles: Vec<String>,
}

impl Endpoint {
    /// Listens at `address`, if there is one, and says so in the `directory` of the daemon `name`.
    /// A failure is only logged: jobs matter more than metrics.
    pub async fn open(address: Option<SocketAddr>, directory: &Path, name: &str) -> Option<Self> {
        let file = directory.join(TARGET_FILE);
        let _ = fs::remove_file(&file);
        let address = address?;
        let listening = bind(address).await.and_then(|it| Ok((it.local_addr()?, it)));
        let complain = |error: &_| tracing::error!("cannot serve metrics at {address}: {error}");
        let (bound, listener) = listening.inspect_err(complain).ok()?;
        tracing::info!("serving metrics at http://{bound}/metrics");
        if let Err(error) = announce(&file, bound, name) {
            tracing::warn!("cannot write {}: {error}", file.display());
        }
        Some(Self(listener))
    }

    /// Answers for ever. `fill` gives `None` if the daemon cannot answer.
    pub async fn serve<Fill, Filling>(self, fill: Fill)
    where
        Fill: Fn() -> Filling + Send + Sync + 'static,
        Filling: Future<Output = Option<Sheet>> + Send + 'static,
    {
        let source = Arc::new(Source { fill, latest: Mutex::default() });
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((connection, _)) = self.0.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let source = source.clone();
            tokio::spawn(async move {
                let _ = timeout(LONGEST_CONNECTION, source.converse(connection)).await;
                drop(place);
            });
        }
    }
}

/// The daemons of a local cluster read one `lsf.conf`, and only the first can have its port.
async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            tracing::warn!("{address} is in use, so the metrics get another port");
            TcpListener::bind((address.ip(), 0)).await
        }
        bound => bound,
    }
}

fn announce(file: &Path, address: SocketAddr, name: &str) -> io::Result<()> {
    let target = serde_json::json!([{"targets": [address], "labels": {"instance": name}}]);
    let fresh = file.with_added_extension("new");
    fs::write(&fresh, format!("{target}\n"))?;
    fs::rename(fresh, file)
}

impl<Fill, Filling> Source<Fill>
where
    Fill: Fn() -> Filling,
    Filling: Future<Output = Option<Sheet>>,
{
    async fn converse(&self, connection: TcpStream) -> hyper::Result<()> {
        let service = service_fn(|request: hyper::Request<_>| async move {
            let (request, _) = request.into_parts();
            Ok::<_, Infallible>(response(self.answer(&request.method, request.uri.path()).await))
        });
        let mut http = http1::Builder::new();
        http.keep_alive(false).half_close(true).max_buf_size(MOST_REQUEST_BYTES);
        http.serve_connection(TokioIo::new(connection), service).await
    }

    async fn answer(&self, method: &Method, path: &str) -> (StatusCode, String) {
        if !["/metrics", "/health", "/ready"].contains(&path) {
            return (StatusCode::NOT_FOUND, "there are /metrics, /health and /ready\n".into());
        }
        if ![Method::GET, Method::HEAD].contains(method) {
            return (StatusCode::METHOD_NOT_ALLOWED, "use GET\n".into());
        }
        match (path, self.pages().await) {
            (_, None) => (StatusCode::SERVICE_UNAVAILABLE, "the daemon does not answer\n".into()),
            ("/metrics", Some(pages)) => (StatusCode::OK, pages.metrics),
            ("/ready", Some(Pages { troubles, .. })) if !troubles.is_empty() => {
                (StatusCode::SERVICE_UNAVAILABLE, troubles.join("\n") + "\n")
            }
            _ => (StatusCode::OK, "ok\n".into()),
        }
    }

    async fn pages(&self) -> Option<Pages> {
        let mut latest = self.latest.lock().await;
        if latest.as_ref().is_none_or(|(made, _)| made.elapsed() >= FRESHNESS) {
            let sheet = timeout(PATIENCE, (self.fill)()).await.ok().flatten();
            *latest = Some((Instant::now(), sheet.and_then(Pages::of)));
        }
        latest.as_ref()?.1.clone()
    }
}

impl Pages {
    fn of(sheet: Sheet) -> Option<Self> {
        Some(Self { troubles: sheet.troubles.clone(), metrics: sheet.into_text().ok()? })
    }
}

fn response((status, text): (StatusCode, String)) -> Response<String> {
    let mut response = Response::new(text);
    *response.status_mut() = status;
    let kind = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, kind);
    response
}
