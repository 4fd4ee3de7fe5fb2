//! How the rows arrive changes nothing.

use assert_cmd::Command;
use fairpolicy::Policy;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::check;
use crate::engine::Feeding;
use crate::generate::{Case, cases};
use crate::summary::Summary;
use crate::table::{COLUMNS, Encoding, csv};

fn feedings() -> impl Strategy<Value = Feeding> {
    let encodings = vec(proptest::array::uniform(select(&Encoding::ALL[..])), 1..3);
    (1..40usize, 1..4usize, encodings).prop_map(|(batch_rows, accumulators, encodings)| Feeding {
        batch_rows,
        accumulators,
        encodings,
    })
}

fn policy_text(case: &Case, with_confidence: bool) -> String {
    format!("{}{}", case.policy, if with_confidence { "confidence 90%;" } else { "" })
}

#[test]
fn order_batches_merging_and_encoding_change_no_result() {
    let shuffled = cases().prop_flat_map(|case| (Just(case.rows.clone()).prop_shuffle(), Just(case)));
    check(150, (shuffled, feedings(), any::<bool>()), |((shuffled, case), feeding, with_confidence)| {
        let policy = policy_text(&case, with_confidence);
        let plain = Feeding::plain().run(&policy, &case.rows, &case.baseline);
        let varied = feeding.run(&policy, &shuffled, &case.baseline);
        prop_assert_eq!(Summary::from(&plain).difference(&Summary::from(&varied)), None, "{:?}", varied.diagnostics);
        Ok(())
    });
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    check(12, (cases(), any::<bool>()), |(mut case, with_confidence)| {
        // Sums of these weights round, so the order of adding them would show.
        for (row, weight) in case.rows.iter_mut().zip(["0.1", "0.7", "1e-3", "33.3"].into_iter().cycle()) {
            row[8] = weight;
        }
        let folder = tempfile::tempdir()?;
        let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text);
        std::fs::create_dir(folder.path().join("parts"))?;
        for (index, rows) in case.rows.chunks(4).enumerate() {
            write(&format!("parts/{index}.csv"), csv(rows))?;
        }
        write("baseline.csv", csv(&case.baseline))?;
        write("fairness.fair", policy_text(&case, with_confidence))?;
        let plan = Policy::from_text(&case.policy.to_string()).plan(&COLUMNS.map(String::from));
        let reads_baseline = plan.is_ok_and(|plan| plan.baseline_accumulator().is_some());
        let json = |threads| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_fairpolicy"));
            command.current_dir(&folder).args(["check", "parts", "--format", "json"]);
            command.args(["--baseline", "baseline.csv"].iter().filter(|_| reads_baseline));
            command.args(["--threads", threads]).output().map(|output| String::from_utf8_lossy_owned(output.stdout))
        };
        let on_one_thread = json("1")?;

        // Equal output would prove little if the files were not read.
        let in_memory = Feeding::plain().run(&policy_text(&case, with_confidence), &case.rows, &case.baseline);
        prop_assert_eq!(
            &serde_json::from_str::<serde_json::Value>(&on_one_thread)?["verdict"],
            in_memory.verdict.word()
        );
        prop_assert_eq!(&on_one_thread, &json("2")?);
        prop_assert_eq!(&on_one_thread, &json("5")?);
        Ok(())
    });
}
