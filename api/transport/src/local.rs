//! The socket between a command and its host's slave.
//!
//! A connection carries one `Request` and then its `Reply`s, each as a four-byte length and a
//! protobuf message. Commands use it with blocking calls, and so start no runtime.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use muster_messages::Message;
use muster_model::bounds;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// Connects to the socket at `path`.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, |path| UnixStream::connect(path))
}

/// As [`connect`], for the slave. It fails at once if the listener's backlog is full.
pub fn connect_at_once(path: &Path) -> io::Result<UnixStream> {
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

    let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    by_short_path(path, |path| Ok(rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?))?;
    Ok(socket.into())
}

/// Creates the socket at `path`.
pub fn bind(path: &Path) -> io::Result<UnixListener> {
    by_short_path(path, |path| UnixListener::bind(path))
}

/// A socket's address holds only 107 bytes, so a longer path goes through its open directory.
#[cfg(target_os = "linux")]
fn by_short_path<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{Mode, OFlags};

    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if path.as_os_str().len() > 107 => {
            // The caller may have no right to list it.
            let directory =
                rustix::fs::open(parent, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            open(&Path::new("/proc/self/fd").join(directory.as_raw_fd().to_string()).join(name))
        }
        _ => open(path),
    }
}

#[cfg(not(target_os = "linux"))]
fn by_short_path<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    open(path)
}

/// The bytes that carry `message`.
pub fn frame(message: &impl Message) -> Vec<u8> {
    let length = u32::try_from(message.encoded_len()).unwrap_or(u32::MAX);
    let mut bytes = length.to_be_bytes().to_vec();
    message.encode(&mut bytes).expect("a vector grows as needed");
    bytes
}

/// Sends one message.
pub fn write(writer: &mut impl Write, message: &impl Message) -> io::Result<()> {
    writer.write_all(&frame(message))
}

/// As [`write`], for the slave.
pub async fn write_async(
    writer: &mut (impl AsyncWrite + Unpin),
    message: &impl Message,
) -> io::Result<()> {
    writer.write_all(&frame(message)).await?;
    writer.flush().await
}

/// Receives one message. A connection that ends first gives `UnexpectedEof`.
pub fn read<M: Message + Default>(reader: &mut impl Read) -> io::Result<M> {
    read_within(reader, bounds::MESSAGE_BYTES)
}

/// As [`read`], for a message of at most `limit` bytes.
pub fn read_within<M: Message + Default>(reader: &mut impl Read, limit: usize) -> io::Result<M> {
    let mut prefix = [0; 4];
    reader.read_exact(&mut prefix)?;
    let (length, mut body) = (checked_length(prefix, limit)?, Vec::new());
    reader.take(length).read_to_end(&mut body)?;
    decode(&body, length)
}

/// As [`read`], for the slave.
pub async fn read_async<M: Message + Default>(
    reader: &mut (impl AsyncRead + Unpin),
) -> io::Result<M> {
    read_async_within(reader, bounds::MESSAGE_BYTES).await
}

/// As [`read_within`], for the slave.
pub async fn read_async_within<M: Message + Default>(
    reader: &mut (impl AsyncRead + Unpin),
    limit: usize,
) -> io::Result<M> {
    let mut prefix = [0; 4];
    reader.read_exact(&mut prefix).await?;
    let (length, mut body) = (checked_length(prefix, limit)?, Vec::new());
    reader.take(length).read_to_end(&mut body).await?;
    decode(&body, length)
}

fn checked_length(prefix: [u8; 4], limit: usize) -> io::Result<u64> {
    let length = u64::from(u32::from_be_bytes(prefix));
    if length > limit as u64 {
        let problem = format!("a message passes the limit of {limit} bytes");
        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
    }
    Ok(length)
}

fn decode<M: Message + Default>(body: &[u8], length: u64) -> io::Result<M> {
    if (body.len() as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    M::decode(body).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
