use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use super::{Folder, ReadOptions, gzip, zstandard};
use crate::data::limits::{MAX_COLUMNS, MAX_ROW_BYTES};

const CLEAN: &str = "género,score\nMujer,0.25\nVarón,0.75\nMujer,0.5\n";
const ROWS: [&str; 3] = ["Mujer|0.25", "Varón|0.75", "Mujer|0.5"];

fn csv(content: impl AsRef<[u8]>) -> Folder {
    Folder::of("a.csv", content)
}

#[test]
fn a_table_reads_the_same_however_it_is_laid_out() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    for text in [
        CLEAN.to_string(),
        CLEAN.trim_end().to_string(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n  \n,\n\"\",\"\"\n"),
        format!("\"{}\"", CLEAN.trim_end().replace(',', "\", \"").replace('\n', "\"\n\"")),
        format!("\u{feff}{CLEAN}"),
        format!("sep=:\n{}", CLEAN.replace(',', ":")),
        format!("Hiring export\n\n{CLEAN}"),
        format!("Hiring export,\n,\n{CLEAN}"),
        format!("# Exported: today\n# Source: HR\n{CLEAN}"),
        format!("Hiring export, third quarter\n{european}"),
        european,
        ",género,score\n0,Mujer,0.25\n1,Varón,0.75\n2,Mujer,0.5".to_string(),
        "Who,,Result\nid,género,score\n0,Mujer,0.25\n1,Varón,0.75\n2,Mujer,0.5".to_string(),
    ] {
        assert_eq!(csv(&text).try_rows("género #score"), Ok(ROWS.map(String::from).to_vec()), "{text:?}");
    }
}

#[test]
fn a_table_reads_the_same_however_it_is_encoded() {
    let utf16 =
        |order: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect::<Vec<_>>();
    for bytes in [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        CLEAN.chars().map(|c| c as u8).collect(),
        gzip(CLEAN),
        [gzip(&CLEAN[..20]), gzip(&CLEAN[20..])].concat(),
        zstandard(CLEAN),
        gzip(utf16(u16::to_le_bytes)),
    ] {
        assert_eq!(csv(bytes).rows("género #score"), ROWS);
    }
}

#[test]
fn a_first_accent_far_down_the_file_is_decoded() {
    let rows = csv([&b"name\n"[..], &b"Ann\n".repeat(50_000), b"Jos\xe9\n"].concat()).rows("name");
    assert_eq!(rows.last().unwrap(), "José");
}

#[test]
fn quotes_protect_a_field_only_from_its_start() {
    let folder = csv("a,b\n\"x,\ny\",5'11\"\n\"say \"\"hi\"\"\",\"Big\" Jim\n");
    assert_eq!(folder.rows("a b"), ["x,\ny|5'11\"", "say \"hi\"|\"Big\" Jim"]);
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for (bad, message) in [
        ("x", "line 6 of `a.csv` has 1 field instead of 2"),
        ("x,0,25", "line 6 of `a.csv` has 3 fields instead of 2"),
        ("\"x,1", "line 6 of `a.csv` opens a quote that is not closed at the end of its field"),
        ("\"x,1\n\"y\",2", "line 6 of `a.csv` opens a quote that is not closed at the end of its field"),
    ] {
        let text = format!("a,b\n\"two\nlines\",1\n\ny,2\n{bad}\nz,3\n");
        for bytes in [text.replace('\n', "\r\n").into(), text.replace('\n', "\r").into(), gzip(&text), text.into()] {
            assert_eq!(csv(bytes).error("a").message, message);
        }
    }
}

#[test]
fn unquoted_decimal_commas_between_commas_are_ragged_rows() {
    assert_eq!(csv("a,b\nx,0,25\nx,0,75\ny,0,5\n").error("a").message, "line 2 of `a.csv` has 3 fields instead of 2");
}

#[test]
fn a_header_that_is_one_name_short_is_not_a_title() {
    assert_eq!(csv("a,b\nx,1,2\ny,3,4\n").error("a").message, "line 2 of `a.csv` has 3 fields instead of 2");
}

#[test]
fn an_ambiguous_delimiter_is_settled_by_the_option() {
    let folder = csv("a;b,c\nx;y,z\n");
    assert!(folder.error("a").help.unwrap().contains("--delimiter"));
    assert_eq!(folder.options(ReadOptions { delimiter: Some(b';'), ..Default::default() }).rows("a"), ["x"]);
}

#[test]
fn a_missing_header_is_settled_by_the_option() {
    let named = || ReadOptions { columns: Some(vec!["género".into(), "score".into()]), ..Default::default() };
    let folder = csv(CLEAN.split_once('\n').unwrap().1);
    assert!(folder.error("").help.unwrap().contains("--columns"));
    assert_eq!(folder.options(named()).rows("género #score"), ROWS);
    assert_eq!(csv(CLEAN).options(named()).error("").code, "unexpected-header");
}

#[test]
fn headers_may_be_numbers_or_match_a_value() {
    assert_eq!(csv("sex,2023,2024\nF,1,2\nM,3,4\n").rows("2024"), ["2", "4"]);
    assert_eq!(csv("approved,n\napproved,1\ndenied,2\n").rows("approved"), ["approved", "denied"]);
}

#[test]
fn a_saved_index_is_not_a_column() {
    assert_eq!(csv(",a,\n0,x,\n").open().unwrap().headers(), ["a"]);
}

#[test]
fn a_totals_row_is_refused_unless_the_word_is_a_label() {
    assert_eq!(
        csv("a,b\nx,1\ny,2\nTotal,3\n\n").error("a").message,
        "line 4 of `a.csv` is a row of totals, marked `Total`"
    );
    assert_eq!(csv("loss,b\ntotal,1\npartial,2\ntotal,3\n").rows("loss").len(), 3);
}

#[test]
fn a_row_of_units_is_refused_but_one_of_missing_values_is_not() {
    assert_eq!(csv("a,b,c\n,kg,cm\nx,1,2\n").error("a").code, "units-row");
    assert_eq!(csv("a,b,c\n,NA,NA\nx,1,2\n").rows("b"), ["NA", "1"]);
}

#[test]
fn a_short_table_above_a_wider_one_is_not_a_title() {
    for text in [
        "a,b\nx,1\na,b,c\nx,1,2\ny,3,4\n",
        "a,c\nx,1\na,b,c\nx,1,2\ny,3,4\n",
        "a,b\nx,1\n,a,b\n0,x,1\n1,y,3\n",
        "old,name\nx,1\na,b,c\nx,1,2\ny,3,4\n",
        "a,b,,,\nx,1,,,\na,b,c,d,e\nx,1,2,3,4\ny,3,4,5,6\n",
    ] {
        assert_eq!(csv(text).error("a").code, "two-tables", "{text:?}");
    }
    assert_eq!(csv("Rows,2\na,x\nb,1\na,b,c\nx,1,2\nx,3,4\n").rows("c"), ["2", "4"]);
}

#[test]
fn usage_decides_between_numbers_and_text() {
    for (cells, column, expected) in [
        ("1.50,,1e3", "#a", ["1.5", "", "1000.0"]),
        ("1.50,,1e3", "*a", ["1.5", "", "1000.0"]),
        ("1.50,,1e3", "a", ["1.50", "", "1e3"]),
        ("1.50,NA,inf", "#a", ["1.50", "NA", "inf"]),
        ("1,02139,0", "#a", ["1.0", "2139.0", "0.0"]),
        ("1,02139,0", "*a", ["1", "02139", "0"]),
        ("1,9007199254740993,2", "*a", ["1", "9007199254740993", "2"]),
    ] {
        let text: String = cells.split(',').map(|cell| format!("{cell},x\n")).collect();
        assert_eq!(csv(format!("a,b\n{text}")).rows(column), expected, "{cells} as {column}");
    }
}

#[test]
fn batches_of_a_part_share_their_dictionary() {
    let batches = csv(format!("a,b\n{}", "x,1\ny,2\n".repeat(10_000))).batches("a #b").unwrap();
    let values = |batch: usize| batches[batch].column(0).as_any_dictionary().values();
    assert!(Arc::ptr_eq(values(0), values(1)));
    assert_eq!(batches[0].column(1).data_type(), &DataType::Float64);
}

#[test]
fn labels_that_share_their_ends_stay_distinct() {
    let labels: Vec<_> = (0..20_000).map(|i| format!("{0}{i}{0}", "a".repeat(i % 11))).collect();
    assert_eq!(csv(format!("id\n{}", labels.join("\n"))).rows("id"), labels);
}

#[test]
fn separators_in_numbers_are_read_as_the_file_settles_them() {
    for (text, expected) in [
        ("a;b\n1.234;x\n2,5;x\n", ["1234.0", "2.5"]),
        ("a;b\n1,234;x\n2,5;x\n", ["1.234", "2.5"]),
        ("a;b\n1,234;x\n2.5;x\n", ["1234.0", "2.5"]),
        ("a;b\n1.234;0,5\n-2;1\n", ["1234.0", "-2.0"]),
        ("a;b\n1.234;x\n2;x\n", ["1.234", "2.0"]),
        ("a;b\n1\u{a0}234,5;x\n1,5E-03;x\n", ["1234.5", "0.0015"]),
        ("a;b\n12,5%;x\n1%;x\n", ["12.5%", "1%"]),
        ("a,b\n\"1,234,567\",x\n\"1,234\",x\n", ["1234567.0", "1234.0"]),
        ("a,b\n1.234,\"1,2\"\n2,\"3,4\"\n", ["1.234", "2.0"]),
        ("a;b\n0,5;x\n0.5;x\n", ["0,5", "0.5"]),
    ] {
        assert_eq!(csv(text).rows("#a"), expected, "{text:?}");
    }
}

#[test]
fn a_decimal_comma_far_down_the_file_settles_the_rows_above() {
    let rows = csv(format!("a;b\n1.234;x\n{}2,5;x\n", "7;x\n".repeat(20_000))).parts_of(1000).rows("#a");
    assert_eq!([&rows[0], &rows[20_001]], ["1234.0", "2.5"]);
}

#[test]
fn an_unsettled_comma_is_never_guessed() {
    let folder = csv("a;b\n7;x\n1,234;x\n");
    let message = "line 3 of `a.csv` has `1,234` in `a`, where the comma may mark thousands or decimals";
    assert_eq!(folder.error("#a").message, message);
    assert_eq!(folder.rows("a"), ["7", "1,234"]);
}

#[test]
fn a_truncated_compressed_file_is_an_error() {
    let text: String = (0..20_000).map(|row| format!("r{row},x\n")).collect();
    for whole in [gzip(&text), zstandard(&text)] {
        for length in [10, whole.len() / 2, whole.len() - 1] {
            assert_eq!(csv(&whole[..length]).error("").code, "corrupt-file", "{length} of {}", whole.len());
        }
    }
}

#[test]
fn rows_are_limited_in_length_and_width() {
    let with_row = |bytes: usize| csv(zstandard(format!("a\n{}{}\ny\n", "x\n".repeat(300), "x".repeat(bytes))));
    assert_eq!(with_row(MAX_ROW_BYTES).rows("").len(), 302);
    let message = "line 302 of `a.csv` has a row longer than the limit of 16 MiB";
    assert_eq!(with_row(MAX_ROW_BYTES + 1).error("").message, message);
    assert_eq!(csv("a,".repeat(MAX_COLUMNS)).error("").code, "too-many-columns");
}

#[test]
fn a_label_that_reads_total_may_end_a_long_file() {
    let text = format!("loss,n\ntotal,1\n{}total,1\n", "partial,0\n".repeat(20_000));
    assert_eq!(csv(text).rows("loss").len(), 20_002);
}

#[test]
fn a_totals_row_is_refused_wherever_a_part_or_batch_ends() {
    for part_bytes in 1..24 {
        assert_eq!(csv("a,b\nx,1\ny,2\nTotal,3\r\n").parts_of(part_bytes).error("a").code, "totals-row");
        assert_eq!(csv("a,b\nx,1\nTotal,3\ny,2\n").parts_of(part_bytes).rows("a").len(), 3);
    }
    assert_eq!(csv(format!("a,b\nx,1\ny,2\nTotal,3\n{}", ",\n".repeat(20_000))).error("a").code, "totals-row");
}

#[test]
fn utf16_that_ends_inside_a_character_is_an_error() {
    let text = format!("\u{feff}a,b\n{}x,yes", "x,no\n".repeat(9000));
    let whole: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for part_bytes in [30, 31, 32, 33, 34, 1 << 20] {
        assert_eq!(csv(&whole[..whole.len() - 1]).parts_of(part_bytes).error("b").code, "corrupt-file");
    }
}

#[test]
fn utf8_may_end_in_a_replacement_character() {
    assert_eq!(csv("a,b\nx,Jos\u{fffd}").rows("b"), ["Jos\u{fffd}"]);
}

#[test]
fn written_cells_are_quoted_where_they_must_be_and_floats_keep_their_value() {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};

    let texts: ArrayRef = Arc::new(StringArray::from(vec![Some("a,b"), Some("say \"hi\""), Some("two\nlines"), None]));
    let floats: ArrayRef = Arc::new(Float64Array::from(vec![Some(0.1 + 0.2), None, Some(-2.0), Some(1e-300)]));
    let mut out = Vec::new();
    let mut writer = crate::data::CsvWriter::new(&mut out);
    writer.write(&RecordBatch::try_from_iter([("x,y", texts), ("z", floats)]).unwrap()).unwrap().unwrap();
    writer.flush().unwrap();
    let expected = "\"x,y\",z\n\"a,b\",0.30000000000000004\n\"say \"\"hi\"\"\",\n\"two\nlines\",-2.0\n,1e-300\n";
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}
