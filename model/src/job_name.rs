//! The argument of `-J`, which names a job and may make it an array.

use bstr::{BString, ByteSlice};

use crate::{ArraySpec, IndexListError, bounds};

/// `name`, `name[list]` or `name[list]%limit`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobName {
    /// The part before the bracket.
    pub name: BString,
    /// Present if there is a bracket.
    pub array: Option<ArraySpec>,
}

/// Why a job name cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JobNameError {
    /// It is empty, holds a line break, or has a malformed array part.
    #[error("Bad job name")]
    Malformed,
    /// It passes [`bounds::TEXT_BYTES`].
    #[error("Job name is longer than {} characters", bounds::TEXT_BYTES)]
    TooLong,
    /// It has too many elements.
    #[error("Job array index too large")]
    TooLarge,
}

impl JobName {
    /// Reads the argument of `-J`.
    pub fn parse(text: &[u8]) -> Result<Self, JobNameError> {
        if text.len() > bounds::TEXT_BYTES {
            return Err(JobNameError::TooLong);
        }
        if text.is_empty() || text.find_byteset(b"\0\n\r").is_some() {
            return Err(JobNameError::Malformed);
        }
        let (name, array) = match text.split_once_str("[") {
            Some((name, rest)) => (name, Some(parse_array(rest)?)),
            None => (text, None),
        };
        Ok(Self { name: name.into(), array })
    }
}

fn parse_array(text: &[u8]) -> Result<ArraySpec, JobNameError> {
    let parts = text.to_str().ok().and_then(|text| text.split_once(']'));
    let (list, after) = parts.ok_or(JobNameError::Malformed)?;
    let indices = list.parse().map_err(|error| match error {
        IndexListError::Syntax => JobNameError::Malformed,
        IndexListError::TooLarge => JobNameError::TooLarge,
    })?;
    let running_limit = match after.trim_end() {
        "" => None,
        after => {
            let limit = after.strip_prefix('%').and_then(|limit| limit.parse().ok());
            Some(limit.ok_or(JobNameError::Malformed)?)
        }
    };
    Ok(ArraySpec { indices, running_limit })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bracket_makes_an_array() {
        let parsed = JobName::parse(b"sim run[1-1]%4").unwrap();
        assert_eq!(parsed.name, "sim run");
        let array = parsed.array.unwrap();
        assert_eq!((array.indices.len(), array.running_limit), (1, Some(4)));
        assert_eq!(JobName::parse(b"rule(a=1, b:2)").unwrap().array, None);
    }

    #[test]
    fn malformed_names_are_refused() {
        for bad in ["", "a[", "a[]", "a[0-3]", "a[1]x", "a[1]%", "a\nb"] {
            assert_eq!(JobName::parse(bad.as_bytes()), Err(JobNameError::Malformed), "{bad}");
        }
    }
}
