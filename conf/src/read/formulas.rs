//! Resource requirements, conditions and a site's own formulas.

use muster_model::requirement::{Expression, Requirement, RequirementError, Subject, Variable};
use muster_model::{ClusterConfig, Written};

use super::budget::Budget;
use super::resources;
use crate::problem::{Report, excerpt};
use crate::syntax::brackets;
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
            let meaning = match Requirement::parse(&[without_placement(text, notes)], cluster) {
                Ok(meaning) => meaning,
                Err(error) => unmeetable(&error, cluster, notes)?,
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
                Err(error) => Err(explain(&error, subject, cluster, notes)),
            }
        })
    }
}

/// Leaves out the sections that only say where a job should sit among the hosts and their CPUs.
fn without_placement(text: &str, notes: &mut Notes) -> String {
    ["affinity", "cu"].into_iter().fold(text.into(), |text: String, section| {
        let rest = brackets::without(&text, section);
        let warn = |_: &String| notes.unsupported(format!("{section}[]"), "the rest holds");
        rest.inspect(warn).unwrap_or(text)
    })
}

/// What stands in for a requirement that is well formed but asks for something that no host has.
/// The other queues go on, as in LSF, and no host gets a job that it may not be fit for.
fn unmeetable(
    error: &RequirementError,
    cluster: &ClusterConfig,
    notes: &mut Notes,
) -> Result<Requirement, String> {
    match error {
        RequirementError::UnknownResource(_, name) if cluster.site_resource(name).is_none() => {
            let (hint, name) = (notes.suggest(name, resources::names(cluster)), excerpt(name));
            notes.warn(format!("its jobs will pend until lsf.shared defines {name}{hint}"));
        }
        RequirementError::Unsupported(part) => {
            notes.unsupported(excerpt(part), "its jobs will pend until that is removed");
        }
        _ => return Err(explain(error, Subject::Host, cluster, notes)),
    }
    Ok(Requirement::parse(&["select[0]".into()], cluster).expect("a valid requirement"))
}

fn explain(
    error: &RequirementError,
    subject: Subject,
    cluster: &ClusterConfig,
    notes: &mut Notes,
) -> String {
    let hint = match error {
        RequirementError::UnknownResource(_, name) if cluster.site_resource(name).is_some() => {
            "; it is not of a type that may stand there".into()
        }
        RequirementError::UnknownResource(_, name) => {
            let variables = Variable::NAMED.into_iter().filter(|_| subject == Subject::Job);
            notes.suggest(name, resources::names(cluster).chain(variables.map(|(name, _)| name)))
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
