use proptest::prelude::*;

use super::*;
use crate::testing::{job_with, spec};
use crate::{Ending, Job};

/// Job 1 is DONE, 2 exited with 3, and 3 is pending. Array 4 has one DONE element and one pending.
fn jobs() -> Vec<Job> {
    let (done, failed) = (Ending::Exited(0), Ending::Exited(3));
    vec![
        job_with(1, spec("prepare"), &[(0, done.clone())]),
        job_with(2, spec("9 lives"), &[(0, failed)]),
        job_with(3, spec("present"), &[]),
        job_with(4, spec("array[1-2]"), &[(1, done)]),
    ]
}

fn evaluate(text: &str) -> Result<Truth, ConditionError> {
    let jobs = jobs();
    let resolve = |reference: Reference| {
        let matching = jobs.iter().filter(|job| match reference.target {
            Target::Id(id) => job.id == id,
            Target::Name(name) => job.spec.shown_name() == name,
            Target::Prefix(prefix) => job.spec.shown_name().starts_with(prefix.as_bytes()),
        });
        matching.map(|job| job.id).collect()
    };
    Ok(Condition::parse(text, &resolve)?.evaluate(&|id| jobs.iter().find(|job| job.id == id)))
}

#[test]
fn conditions_know_whether_they_can_still_come_true() {
    for (text, truth) in [
        ("1", Truth::Always),
        (" ended(1)&&ended(2) ", Truth::Always),
        ("done(2)", Truth::Never),
        ("done(3)", Truth::NotYet),
        ("!started(3)", Truth::ForNow),
        ("exit(1)", Truth::Never),
        ("exit(2, 3) && exit(\"9 lives\", >= 2)", Truth::Always),
        ("exit(2, != 3)", Truth::Never),
        ("done(3) && done(2)", Truth::Never),
        ("done(1) || done(3) && done(2)", Truth::Always),
        ("(done(1) || done(3)) && done(2)", Truth::Never),
        ("done(pre*)", Truth::NotYet),
        ("done(4)", Truth::NotYet),
        ("exit(4)", Truth::Never),
        ("done(4[1]) && array[1]", Truth::Always),
    ] {
        assert_eq!(evaluate(text), Ok(truth), "{text}");
    }
}

#[test]
fn errors_name_their_cause() {
    for bad in ["", "done(", "done(1", "done(1) &", "finished(1)", "1x", "exit(2,)", "done(99) 1"] {
        assert_eq!(evaluate(bad), Err(ConditionError::Syntax), "{bad}");
    }
    assert_eq!(evaluate("done(99)").unwrap_err().to_string(), "99: No matching job found");
    assert_eq!(evaluate("numdone(4, *)"), Err(ConditionError::Unsupported("numdone()".into())));
    assert_eq!(evaluate(&"(".repeat(9000)), Err(ConditionError::TooDeep));
    assert_eq!(evaluate(&vec!["done(1)"; 10_000].join("&&")), Ok(Truth::Always));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn double_negation_changes_nothing_and_no_text_panics(
        text in r#"(done\([1-4]\)|exit\(|[1-4]|&&|\|\||[!(),*"\[\] é]){0,6}"#,
    ) {
        if let Ok(truth) = evaluate(&text) {
            prop_assert_eq!(evaluate(&format!("!!({text})")), Ok(truth));
        }
    }
}
