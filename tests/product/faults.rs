//! Which labels, cells and features are at fault, and where.

use crate::support::{Folder, assert_said, assert_verdicts, said, table};

#[test]
fn fractions_are_taken_for_scores_unless_they_can_be_two_labels() {
    let rate = "positive 1; report selection_rate";
    assert_said("prediction\n1\n0.5\n", &[(rate, ""), ("report selection_rate", "numbers rather than labels")]);
    assert_said("prediction\n1\n0.5\n0.25\n", &[(rate, "numbers rather than labels")]);
}

#[test]
fn a_number_need_not_occur_but_must_be_one_that_could() {
    for (cells, literal, words) in [
        ("1\n2", "3", ""),
        ("1\nmany", "3", ""),
        ("1\n2", "\"3\"", "`3` never occurs"),
        ("one\ntwo", "3", "`3` never occurs"),
        ("03\n2", "3", "`3` never occurs"),
        ("\n", "3", ""),
    ] {
        let data = format!("x,y\n{},1\n", cells.replace('\n', ",1\n"));
        assert_said(&data, &[(&format!("report rows(where x is not missing and x == {literal})"), words)]);
    }
}

#[test]
fn a_literal_that_means_missing_is_told_from_a_misspelt_one() {
    let rows = |label: &str| format!("missing \"none\"; report rows(where x == \"{label}\")");
    assert_said(
        "x\nred\nblue\n",
        &[(&rows("none"), "`is missing`"), (&rows(""), "`is missing`"), (&rows("rad"), "closest value is `red`")],
    );
}

#[test]
fn a_fault_names_its_first_row_and_counts_the_rest() {
    let data = "g,x\nb,1\na,2\na,many\nb,lots\nc,\na,\n";
    let told = said("report sum_of(x, by g)", data);
    assert!(told.contains("holds `many` in row 3 of data.csv, where a number is needed; 2 rows in all"), "{told}");
    assert!(told.contains("is missing on 2 rows that a rule uses; the first is row 5"), "{told}");
    assert_said("x\nmany\n", &[("report sum_of(x)", "where a number is needed: mend")]);
}

#[test]
fn an_unreadable_cell_is_told_before_a_missing_one_beside_it() {
    assert_said("a,b\n,many\n1,1\n", &[("report sum_of((a > 0) + (b > 0))", "holds `many`")]);
}

#[test]
fn a_formula_of_conditions_can_divide_by_zero() {
    assert_said("a\n0\n1\n", &[("report sum_of(1 / (a > 0))", "divides by zero")]);
}

#[test]
fn only_the_rows_that_a_rule_uses_can_be_at_fault() {
    let data = "g,x,w,score\na,1,1,0.1\na,2,1,0.9\nb,many,,0.5\nc,,1,\n";
    assert_said(
        data,
        &[
            ("report rows(where x > 0) where g == \"a\"", ""),
            ("report rows(where g == \"a\", where x > 0)", ""),
            ("group high = x > 1; report rows(by high) where g == \"a\"", ""),
            ("group high = x > 1; report rows(by high)", "holds `many`"),
            ("report sum_of(score, where g == \"a\")", ""),
            // The median is of the whole population, and needs no weights.
            ("report scoring_rate(where g == \"a\")", "`score` is missing"),
            ("weight w; report scoring_rate(where g == \"a\") where g != \"c\"", ""),
        ],
    );
}

#[test]
fn numbers_as_a_spreadsheet_shows_them_are_no_categories() {
    let data = |first: &str, second: &str| format!("x,prediction\n{first},1\n{second},0\n");
    let policy = "report consistency(k=1, features=[x])";
    for (first, second) in [("$768", "$70"), ("(601)", "(7)"), ("$ 5", "$ 6")] {
        assert_said(&data(first, second), &[(policy, "looks like numbers")]);
    }
    for (first, second) in [("(none)", "(all)"), ("\"1,2,3\"", "\"4,5,6\""), ("1", "007")] {
        assert_said(&data(first, second), &[(policy, "")]);
    }
}

#[test]
fn an_identifier_has_more_than_twenty_rows() {
    let data =
        |rows: usize| (0..rows).fold("id,prediction\n".to_owned(), |text, row| text + &format!("p{row},{}\n", row % 2));
    assert_said(&data(20), &[("report consistency", "")]);
    assert_said(&data(21), &[("report consistency", "looks like an identifier")]);
}

#[test]
fn one_label_for_all_tells_no_rows_apart() {
    let data = table("job,prediction", &[("cook,1", 9), ("cook,0", 1)]);
    assert_verdicts(&data, &[("require consistency(features=[job]) > 0.5", "undecided")]);
}

#[test]
fn missing_features_are_counted_over_strata_and_frequencies() {
    let data = "s,x,y,n,prediction\na,1,1,1,1\na,2,,2,0\na,,3,4,1\nb,1,1,1,1\nb,2,5,1,0\nb,,2,3,1\n";
    let told = said("frequency n; report consistency(k=1, features=[x, y]) per s", data);
    assert!(told.contains("`x` had 7 missing") && told.contains("`y` had 2 missing"), "{told}");
}

#[test]
fn missing_values_in_lists_count_with_their_rows_even_if_there_are_no_others() {
    for (first, missing) in [("[1, 2]", 10), ("[null, null]", 16)] {
        let line = |(place, n): (&str, u32)| format!("{{\"prediction\": 1, \"place\": {place}, \"n\": {n}}}\n");
        let folder = Folder::with(&[("data.jsonl", &[(first, 3), ("[null, null]", 5)].map(line).concat())]);
        let policy = "frequency n; report consistency(k=1, features=[place])";
        let found = folder.run(&["check", "-e", policy, "data.jsonl", "--format", "json"]).json();
        assert_eq!(found["rules"][0]["features"][0]["missing"], missing, "{found}");
    }
}
