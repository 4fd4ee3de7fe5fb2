//! The engine gives what the evaluator gives.

use std::cell::RefCell;

use fairpolicy::{Severity, Verdict};
use proptest::prelude::*;

use crate::check;
use crate::engine::Feeding;
use crate::evaluator::{REFERENCE_ONLY_IN_BASELINE, evaluate};
use crate::generate::{Case, cases};
use crate::summary::Summary;

fn agreed_verdict(case: &Case) -> Result<Verdict, TestCaseError> {
    let outcome = Feeding::plain().run(&case.policy.to_string(), &case.rows, &case.baseline);
    let errors: Vec<_> = outcome.diagnostics.iter().filter(|found| found.severity == Severity::Error).collect();
    // The evaluator does not work out bounds, so it cannot tell which comparisons they settle.
    prop_assume!(!errors.iter().any(|error| error.code == "foregone"));
    let evaluated = evaluate(&case.policy, &case.rows, &case.baseline);
    let refusal = evaluated.as_ref().err().copied();
    prop_assume!(refusal != Some(REFERENCE_ONLY_IN_BASELINE));
    let (mut expected, mut found) = (evaluated.unwrap_or(Summary::ERROR), Summary::from(&outcome));
    if expected.has_open_spelling {
        expected.fold_labels();
        found.fold_labels();
    }
    prop_assume!(!(expected.has_thin_call && expected.is_doubted_by(&found)));
    if let Some(difference) = expected.difference(&found) {
        let messages: Vec<_> = errors.iter().map(|error| (error.code, &error.message)).collect();
        return Err(TestCaseError::fail(format!("{difference}; evaluator: {refusal:?}; engine: {messages:?}")));
    }
    Ok(outcome.verdict)
}

#[test]
fn the_engine_agrees_with_the_evaluator() {
    let verdicts = RefCell::new(Vec::new());
    check(600, cases(), |case| agreed_verdict(&case).map(|verdict| verdicts.borrow_mut().push(verdict)));

    let verdicts = verdicts.into_inner();
    for verdict in [Verdict::Pass, Verdict::Fail, Verdict::Undecided, Verdict::Error] {
        let share = verdicts.iter().filter(|found| **found == verdict).count() as f64 / verdicts.len() as f64;
        assert!((0.06..0.5).contains(&share), "the generator is lopsided: {share} of its cases are {verdict:?}");
    }
}
