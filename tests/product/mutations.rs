//! No policy makes the front end panic, and `fmt` settles on any that parses.
//!
//! `MUTATIONS=1000000 cargo test --test product mutations` searches for longer.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use fairpolicy::report::{Format, Report};
use fairpolicy::{Outcome, Policy, Settings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const SEEDS: [&str; 9] = [
    "positive \"yes\" ; require a : equal_opportunity ( by sex , agg range ) < 0.05 confidence 95% because \"x\" ; waive a until 2027-06-30 because \"y\"",
    "positive \"yes\" ; metric m ( c = 5 ) = ( c * fn + fp ) / total , within [ 0 , 9 ] , lower is better ; warn m ( c = 2 , by sex ) between 0.1 and 2 per job",
    "aggregate w ( v ) = max ( abs ( v - median ( v ) ) ) ; confidence 90% ; report mean_of ( x ^ 2 , by job , having rows >= 2 , agg w ) , sd_of ( x )",
    "group b = bins ( x , [ 1 , 2 ] ) ; group g = b , sex ; set s = rows , share ; report s ( by g , where not x in [ 1 , 2 ] or job is missing )",
    "classes \"yes\" , \"no\" ; report tpr ( class = macro ) , mcc , roc_auc ( class = \"yes\" ) , demographic_parity ( by sex ) confidence 95%",
    "positive \"yes\" ; features x , text ( job ) ; require counterfactual_consistency ( k = 1 , by sex ) > 0.5 and lipschitz_consistency > 0.1 confidence 95%",
    "let t = if ( x > 1 , `job` , 'b' ) ; weight x ; missing \"?\" ; where t != \"a\" ; prediction score >= 0.5 ; report adverse_impact_ratio ( by sex , against = \"M\" )",
    "positive \"yes\" ; frequency 2 ; report fisher_p ( by sex ) , between_group_entropy ( by sex , alpha = 0 ) , calibration_error ( bins = 2 ) confidence 99% # note",
    "positive is adverse ; truth x ; prediction score ; require r2 ( by sex ) - overall ( baseline ( rmse ) ) <= worst ( mae , mse ) / - 1e-3 confidence 95%",
];
const ODD: [&str; 22] = [
    "\n",
    "\r\n",
    "\t",
    "#",
    "\"",
    "'",
    "`",
    "\\",
    "“",
    "é",
    "\u{301}",
    "\u{1b}",
    "\u{feff}",
    "\0",
    "0",
    "1e308",
    "()",
    "[]",
    "rest",
    "first",
    "sum",
    "reference",
];

fn batch() -> RecordBatch {
    let text = |cells: [&str; 6]| Arc::new(StringArray::from(cells.to_vec())) as ArrayRef;
    let numbers = |cells: [f64; 6]| Arc::new(Float64Array::from(cells.to_vec())) as ArrayRef;
    RecordBatch::try_from_iter([
        ("sex", text(["F", "F", "F", "M", "M", "M"])),
        ("job", text(["a", "b", "", "a", "b", "b"])),
        ("x", numbers([0.0, 1.0, 2.0, 2.0, 3.0, 0.5])),
        ("score", numbers([0.0, 0.3, 0.9, 1.0, 0.5, 0.5])),
        ("truth", text(["yes", "no", "yes", "no", "yes", "no"])),
        ("prediction", text(["no", "no", "yes", "yes", "yes", "no"])),
    ])
    .unwrap()
}

fn mutant(rng: &mut Xoshiro256PlusPlus, names: &[&'static str]) -> String {
    let words = |rng: &mut Xoshiro256PlusPlus| SEEDS.choose(rng).unwrap().split(' ').collect::<Vec<_>>();
    let mut policy = words(rng);
    for _ in 0..rng.random_range(1..4) {
        let (at, other) = (rng.random_range(0..policy.len()), words(rng));
        let from = rng.random_range(0..other.len());
        match rng.random_range(0..8) {
            0 => policy[at] = "",
            1 => policy.insert(at, ODD.choose(rng).unwrap()),
            2 => policy[at] = other[from],
            3 => drop(policy.splice(at..at, other[from..other.len().min(from + rng.random_range(1..9))].to_vec())),
            4 => policy.extend([";"].into_iter().chain(other)),
            _ => policy
                .iter_mut()
                .skip(at)
                .filter(|word| names.contains(word))
                .take(1)
                .for_each(|word| *word = names.choose(rng).unwrap()),
        }
    }
    policy.join(if rng.random_bool(0.95) { " " } else { "" })
}

fn outcome(text: &str, batch: &RecordBatch) -> Outcome {
    let run = || {
        let plan = Policy::from_text(text)
            .plan(&batch.schema().fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>())?;
        let (mut current, mut baseline) = (plan.accumulator(), plan.baseline_accumulator());
        baseline.iter_mut().chain([&mut current]).for_each(|accumulator| accumulator.update(batch));
        assert!(!plan.explain().is_empty());
        current.finish_against(baseline.as_ref(), &Settings { explain_rows: 1, ..Settings::default() })
    };
    run().unwrap_or_else(Outcome::from)
}

#[test]
fn any_policy_gets_an_answer_or_a_diagnostic() {
    let cases: usize = std::env::var("MUTATIONS").map_or(600, |cases| cases.parse().unwrap());
    let (mut rng, names, batch, mut ran) = (
        Xoshiro256PlusPlus::seed_from_u64(cases as u64),
        fairpolicy::builtins::names().collect::<Vec<_>>(),
        batch(),
        0,
    );
    for _ in 0..cases {
        let (text, format) = (
            mutant(&mut rng, &names),
            *[Format::Text, Format::Text, Format::Json, Format::Html, Format::Sarif].choose(&mut rng).unwrap(),
        );
        let tried = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let outcome = outcome(&text, &batch);
            outcome.write(format, 2, &mut Vec::new()).unwrap();
            assert!(outcome.diagnostics.iter().all(|diagnostic| diagnostic.code != "internal"));
            for result in outcome.rules.iter().flat_map(|rule| &rule.results) {
                assert!(
                    result.value.zip(result.interval).is_none_or(|(value, [low, high])| low <= value && value <= high)
                );
            }
            match fairpolicy::format(&text) {
                Ok(formatted) => assert_eq!(fairpolicy::format(&formatted).unwrap(), formatted),
                Err(error) => assert_ne!(error.diagnostics[0].code, "internal"),
            }
            usize::from(outcome.data.is_some())
        }));
        ran += tried.unwrap_or_else(|_| panic!("on the policy {text:?}"));
    }
    assert!(ran > cases / 10, "only {ran} of {cases} policies ran");
}
