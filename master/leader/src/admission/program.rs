//! What a job runs, and where.

use bstr::{BString, ByteSlice};
use muster_messages::Submission;
use muster_model::{BlobId, OutputFile, Program, bounds};
use sha2::{Digest, Sha256};

use super::options::set;

/// Linux runs no program with a larger variable, whose name and final zero count.
const VARIABLE_BYTES: usize = 128 << 10;

/// With none of the files that options name.
pub(super) fn plain(submission: &Submission) -> Result<Program, String> {
    let (command, script) = script(&submission.script)?;
    let files = submission.files.as_ref().ok_or("The job has no directory")?;
    check_environment(&submission.environment)?;
    let environment = blob_id("environment", &submission.environment)?;
    Ok(Program::plain(
        command,
        script,
        environment,
        path(&files.submit_directory)?,
        files.umask & 0o777,
    ))
}

/// As it is shown, and as it is stored.
pub(super) fn script(script: &[u8]) -> Result<(BString, BlobId), String> {
    if script.trim_ascii().is_empty() {
        return Err("No command is specified".into());
    }
    Ok((one_line(script), blob_id("script", script)?))
}

pub(super) fn lay_files_over(program: &mut Program, submission: &Submission) -> Result<(), String> {
    let for_eexec = Some(&submission.eexec_input).filter(|bytes| !bytes.is_empty());
    set(&mut program.eexec_input, for_eexec, |it| blob_id("output of esub", it).map(Box::new))?;
    let Some(files) = &submission.files else { return Ok(()) };
    let output = |file: &muster_messages::OutputFile| {
        Ok(OutputFile { path: path(&file.path)?, overwrite: file.overwrite })
    };
    set(&mut program.files.working_directory, files.working_directory.as_deref(), path)?;
    set(&mut program.files.output_directory, files.output_directory.as_deref(), path)?;
    set(&mut program.files.output, files.output.as_ref(), output)?;
    set(&mut program.files.error, files.error.as_ref(), output)?;
    if let Some(input) = &files.input {
        let spooled = submission.input.as_ref().map(|bytes| blob_id("input file", bytes));
        (program.files.input, program.spooled_input) =
            (Some(path(input)?), spooled.transpose()?.map(Box::new));
    }
    Ok(())
}

fn check_environment(entries: &[u8]) -> Result<(), String> {
    if bounds::environment_size(entries) > bounds::ENVIRONMENT_BYTES {
        let limit = bounds::ENVIRONMENT_BYTES >> 20;
        return Err(format!("Environment is larger than the limit of {limit} MiB"));
    }
    entries.split_str("\0").find(|entry| entry.len() >= VARIABLE_BYTES).map_or(Ok(()), |entry| {
        let name = entry.split_str("=").next().unwrap_or_default().to_str_lossy();
        Err(format!(
            "{name:.64}: Variable is larger than the limit of {} KiB",
            VARIABLE_BYTES >> 10
        ))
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
