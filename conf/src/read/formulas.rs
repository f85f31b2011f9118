//! Resource requirements, conditions and a site's own formulas.

use muster_model::requirement::{Expression, Requirement, RequirementError, Subject};
use muster_model::{ClusterConfig, Written};

use super::budget::Budget;
use super::resources;
use crate::problem::{Report, excerpt};
use crate::syntax::record::{Notes, Record};

/// The most text in all formulas, counting a requirement once for each of its parts.
const TOTAL_MEBIBYTES: usize = 1;

pub struct Formulas {
    pub budget: Budget,
}

impl Default for Formulas {
    fn default() -> Self {
        Self { budget: Budget::mebibytes(TOTAL_MEBIBYTES, "the requirements and formulas") }
    }
}

impl Formulas {
    /// Reads `RES_REQ`.
    pub fn requirement(
        &mut self,
        record: &Record,
        cluster: &ClusterConfig,
        report: &mut Report,
    ) -> Written<Requirement> {
        let read = |text: &str, notes: &mut Notes| {
            self.budget.spend(text.len().min(Requirement::LONGEST))?;
            let meaning = match Requirement::parse(&[text.into()], cluster) {
                Ok(meaning) => meaning,
                // LSF goes on too. But a host without the resource must not get these jobs.
                Err(RequirementError::UnknownResource(_, name))
                    if cluster.site_resource(&name).is_none() =>
                {
                    let hint = notes.suggest(&name, resources::names(cluster));
                    let name = excerpt(name);
                    notes.warn(format!("its jobs will pend until lsf.shared defines {name}{hint}"));
                    Requirement::parse(&["select[0]".into()], cluster).expect("a valid requirement")
                }
                Err(error) => return Err(explain(&error, cluster, notes)),
            };
            self.budget.spend(text.len() * (meaning.parts().count() - 1))?;
            Ok(Written { text: text.into(), meaning })
        };
        record.read_noting("RES_REQ", report, read).unwrap_or_default()
    }

    /// Reads a condition or a formula.
    pub fn expression(
        &mut self,
        record: &Record,
        (keyword, subject): (&str, Subject),
        cluster: &ClusterConfig,
        report: &mut Report,
    ) -> Option<Written<Expression>> {
        record.read_noting(keyword, report, |text, notes| {
            self.budget.spend(text.len().min(Requirement::LONGEST))?;
            match Expression::parse(text, subject, cluster) {
                Ok(meaning) => Ok(Written { text: text.into(), meaning }),
                Err(error) => Err(explain(&error, cluster, notes)),
            }
        })
    }
}

fn explain(error: &RequirementError, cluster: &ClusterConfig, notes: &mut Notes) -> String {
    let hint = match error {
        RequirementError::UnknownResource(_, name) if cluster.site_resource(name).is_some() => {
            "; it is not of a type that may stand there".into()
        }
        RequirementError::UnknownResource(_, name) => {
            notes.suggest(name, resources::names(cluster))
        }
        RequirementError::Unsupported(_) => {
            notes.mark_unsupported();
            String::new()
        }
        _ => String::new(),
    };
    // The error may quote the file, and must still fit one line of a terminal.
    let shown = error.to_string().replace(char::is_control, " ");
    format!("{shown:.200}{hint}")
}
