//! What a job runs, and where.

use bstr::{BString, ByteSlice};
use muster_messages::Submission;
use muster_model::{BlobId, OutputFile, Program, bounds};
use sha2::{Digest, Sha256};

pub(super) fn read(submission: &Submission) -> Result<Program, String> {
    if submission.script.trim_ascii().is_empty() {
        return Err("No command is specified".into());
    }
    let files = submission.files.as_ref().ok_or("The job has no directory")?;
    let output = |file: &muster_messages::OutputFile| -> Result<_, String> {
        Ok(OutputFile { path: path(&file.path)?, overwrite: file.overwrite })
    };
    Ok(Program {
        command: one_line(&submission.script),
        script: blob_id("script", &submission.script)?,
        environment: blob_id("environment", &submission.environment)?,
        submit_directory: path(&files.submit_directory)?,
        working_directory: files.working_directory.as_deref().map(path).transpose()?,
        umask: files.umask & 0o777,
        output: files.output.as_ref().map(output).transpose()?,
        error: files.error.as_ref().map(output).transpose()?,
    })
}

fn blob_id(what: &str, bytes: &[u8]) -> Result<BlobId, String> {
    if bytes.len() > bounds::BLOB_BYTES {
        return Err(format!("The {what} is larger than the limit of {} bytes", bounds::BLOB_BYTES));
    }
    Ok(BlobId(Sha256::digest(bytes).into()))
}

fn path(bytes: &[u8]) -> Result<BString, String> {
    if bytes.len() > bounds::TEXT_BYTES {
        return Err(format!("A path is longer than {} characters", bounds::TEXT_BYTES));
    }
    if bytes.is_empty() || bytes.contains(&0) {
        return Err("A path is empty or holds a zero byte".into());
    }
    Ok(bytes.into())
}

/// The script's lines with `;` between them, as far as a listing has room. It goes into the job's
/// environment, so it ends before any zero byte, such as that of an archive behind the script.
fn one_line(script: &[u8]) -> BString {
    let start = &script[..script.len().min(bounds::TEXT_BYTES)];
    let start = &start[..start.find_byte(0).unwrap_or(start.len())];
    bstr::join(";", start.trim_ascii().lines()).into()
}
