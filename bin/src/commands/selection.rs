//! Which jobs a command means: IDs, or filters.

use bstr::{BStr, ByteSlice};
use muster_messages::{JobFilter, JobReference};
use muster_model::IndexSet;

use super::options::Options;
use super::report::Failure;

/// The jobs that a command line picks.
#[derive(Debug, Default, PartialEq)]
pub struct Selection {
    /// If there are any, they override the filter.
    pub jobs: Vec<JobReference>,
    pub filter: JobFilter,
    /// Whether the ID 0 was given, which stands for all that the filter matches.
    pub zero: bool,
}

impl Selection {
    /// Reads the operands, and `-u -q -J -P -m -G -app -sla -g -Jd -Lp`.
    pub fn read(options: &Options) -> Result<Self, Failure> {
        let references = options.operands.iter().map(|word| parse_reference(word.as_bstr()));
        let mut jobs = references.collect::<Result<Vec<_>, _>>()?;
        let zero = jobs.iter().any(|reference| reference.job == 0);
        jobs.retain(|reference| reference.job != 0);
        let filter = JobFilter {
            user: options.text("u")?,
            queue: options.text("q")?,
            name: options.last("J").map(|name| name.to_vec()),
            project: options.text("P")?,
            host: options.text("m")?,
            group: options.text("G")?,
            application: options.text("app")?,
            service_class: options.text("sla")?,
            job_group: options.text("g")?,
            description: options.last("Jd").map(|text| text.to_vec()),
            licence_project: options.text("Lp")?,
        };
        Ok(Self { jobs, filter, zero })
    }
}

/// Reads `123`, or `123[1-5]`.
pub fn parse_reference(word: &BStr) -> Result<JobReference, Failure> {
    let text = word.to_str_lossy();
    let text = text.trim();
    let (id, bracket) = text.split_at(text.find('[').unwrap_or(text.len()));
    let job = Some(id)
        .filter(|id| id.bytes().all(|byte| byte.is_ascii_digit()))
        .and_then(|id| id.parse().ok())
        // `0[3]` must not widen into every job.
        .filter(|&job| job != 0 || bracket.is_empty())
        .ok_or_else(|| Failure::refused(word, "Illegal job ID."))?;
    let indices = match bracket.strip_prefix('[').map(|rest| rest.strip_suffix(']')) {
        None => "",
        Some(Some(list)) if list.parse::<IndexSet>().is_ok() => list,
        Some(_) => return Err(Failure::refused(word, "Bad job array index list.")),
    };
    Ok(JobReference { job, indices: indices.to_owned() })
}

/// `123`, or `123[1-5]`.
pub fn show_reference(reference: &JobReference) -> String {
    match reference.indices.as_str() {
        "" => reference.job.to_string(),
        indices => format!("{}[{indices}]", reference.job),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn references_are_shown_as_typed() {
        for text in ["0", "123", "123[4]", "123[1-5,9]"] {
            assert_eq!(show_reference(&parse_reference(text.into()).unwrap()), text);
        }
    }

    #[test]
    fn malformed_references_get_lsf_messages() {
        for text in ["abc", "", "+1", "1x", "0[3]", "99999999999999999999"] {
            let refusal = Failure::Refused(format!("{text}: Illegal job ID."));
            assert_eq!(parse_reference(text.into()), Err(refusal));
        }
        for text in ["1[", "1[]", "1[0]", "1[2]x", "1[3-1]"] {
            let refusal = Failure::Refused(format!("{text}: Bad job array index list."));
            assert_eq!(parse_reference(text.into()), Err(refusal));
        }
    }

    proptest! {
        #![proptest_config(muster_model::testing::seeded())]

        #[test]
        fn no_reference_makes_the_parser_panic(text in r"[0-9]{0,3}[\[\]0-9,:é -]{0,8}") {
            let _ = parse_reference(text.as_str().into());
        }
    }
}
