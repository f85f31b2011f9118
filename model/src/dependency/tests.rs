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
        ("done(array[*])", Truth::NotYet),
        ("numdone(4, *)", Truth::NotYet),
        ("numdone(4, >= 1) && numended(array,>0)", Truth::Always),
        ("numdone(4, == 1) && numpend(4, 1) && numhold(4, 0)", Truth::ForNow),
        ("numexit(4, *) || numdone(4, < 1) || numrun(4, > 1)", Truth::Never),
        ("numstart(4, 1)", Truth::NotYet),
        ("post_done(3) || post_err(3) || external(1, \"go\")", Truth::NotYet),
        ("post_err(1)", Truth::Never),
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
    for bad in ["numdone(4)", "numdone(4[1], 1)", "external(1)", "done(4[1][*])", "done(1, 0)"] {
        assert_eq!(evaluate(bad), Err(ConditionError::Syntax), "{bad}");
    }
    assert_eq!(evaluate(&"(".repeat(9000)), Err(ConditionError::TooDeep));
    assert_eq!(evaluate(&vec!["done(1)"; 10_000].join("&&")), Ok(Truth::Always));
}

#[test]
fn paired_arrays_go_by_rank_and_not_by_index() {
    let upstream =
        job_with(1, spec("up[3,10-30:10]"), &[(10, Ending::Exited(0)), (30, Ending::Lost)]);
    let condition = Condition::parse("done(1[*])", &|_| vec![JobId(1)]).unwrap();
    let truths = [0, 1, 2, 3].map(|rank| condition.evaluate_at(Some(rank), &|_| Some(&upstream)));
    assert_eq!(truths, [Truth::NotYet, Truth::Always, Truth::NotYet, Truth::Never]);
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
