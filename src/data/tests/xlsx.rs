use std::io::{Cursor, Write};

use memchr::memmem;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Folder, ReadOptions};

const TABLE: &str = "sex,score\nF,0.25\nM,1";

/// A workbook whose sheets are given as lines of cells between commas. `@N` is the date with that serial number,
/// and `=N` is a formula with that saved result.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let xml = |text| format!("<sheetData>{}</sheetData>{}", rows(text), merges(text));
    workbook_of(&sheets.iter().map(|&(name, text)| (name, xml(text))).collect::<Vec<_>>())
}

fn workbook_of(sheets: &[(&str, String)]) -> Vec<u8> {
    const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, content: String| {
        archive.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    };
    let link = |id: &str, kind: &str, to: &str| {
        format!(r#"<Relationship Id="{id}" Type="{RELATIONS}/{kind}" Target="{to}"/>"#)
    };
    let (mut listed, mut links) = (String::new(), String::new());
    for (name, xml) in sheets {
        listed += &format!(r#"<sheet name="{name}" r:id="{name}"/>"#);
        links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
        add(&format!("xl/worksheets/{name}.xml"), format!("<worksheet>{xml}</worksheet>"));
    }
    add("_rels/.rels", format!("<Relationships>{}</Relationships>", link("w", "officeDocument", "xl/workbook.xml")));
    let settings = if listed.contains("calculated") { "" } else { r#"<calcPr fullCalcOnLoad="1"/>"# };
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets>{settings}</workbook>"#),
    );
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add("xl/styles.xml", r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#.into());
    archive.finish().unwrap().into_inner()
}

fn rows(text: &str) -> String {
    let mut xml = String::new();
    for (line, row) in text.lines().zip(1..) {
        xml += &format!(r#"<row r="{row}">"#);
        for (cell, column) in line.split(',').zip('A'..).filter(|(cell, _)| !["", "^"].contains(cell)) {
            let content = match cell.strip_prefix('@') {
                Some(serial) => format!(r#" s="1"><v>{serial}</v>"#),
                None if cell.starts_with('=') => format!("><f>B2</f><v>{}</v>", &cell[1..]),
                None if cell.starts_with('#') => format!(r#" t="e"><v>{cell}</v>"#),
                None if cell.parse::<f64>().is_ok() => format!("><v>{cell}</v>"),
                None => format!(r#" t="inlineStr"><is><t>{cell}</t></is>"#),
            };
            xml += &format!(r#"<c r="{column}{row}"{content}</c>"#);
        }
        xml += "</row>";
    }
    xml
}

/// A line that starts with `^` has its first cell merged with the one above.
fn merges(text: &str) -> String {
    let merged = text.lines().enumerate().filter(|(_, line)| line.starts_with('^'));
    let merges: String = merged.map(|(above, _)| format!(r#"<mergeCell ref="A{above}:A{}"/>"#, above + 1)).collect();
    if merges.is_empty() { merges } else { format!("<mergeCells>{merges}</mergeCells>") }
}

fn xlsx(sheets: &[(&str, &str)]) -> Folder {
    Folder::of("a.xlsx", workbook(sheets))
}

#[test]
fn a_table_is_found_anywhere_on_its_sheet() {
    for text in [
        TABLE,
        "Report\n\nsex,score\nF,0.25\n\nM,1",
        "\n,,sex,score\n,,F,0.25\n,,M,1",
        "Report\n,sex,score\n,F,0.25\n,M,1",
    ] {
        assert_eq!(xlsx(&[("data", text)]).rows("sex #score"), ["F|0.25", "M|1.0"], "{text:?}");
    }
}

#[test]
fn cells_keep_their_meaning() {
    let folder = xlsx(&[("data", "a,b\n@45292,1.234\n@45292.5,\nx,3")]);
    assert_eq!(folder.rows("a #b"), ["2024-01-01|1.234", "2024-01-01T12:00:00|", "x|3.0"]);
}

#[test]
fn a_cell_merged_downwards_holds_for_each_of_its_rows() {
    let folder = xlsx(&[("data", "sex,n\nF,1\n^,2\n,3\nM,4\n^,5")]);
    assert_eq!(folder.rows("sex n"), ["F|1", "F|2", "|3", "M|4", "M|5"]);
}

#[test]
fn a_decimal_comma_applies_to_numbers_stored_as_text_only() {
    let folder = xlsx(&[("data", "k,a,b\nx,0&#44;25,1&#46;234\ny,1.234,1.234")]);
    assert_eq!(folder.rows("#a #b"), ["0.25|1234.0", "1.234|1.234"]);
}

#[test]
fn a_long_sheet_gives_each_row_once() {
    let numbers: Vec<_> = (0..9000).map(|n| n.to_string()).collect();
    assert_eq!(xlsx(&[("data", &format!("n\n{}", numbers.join("\n")))]).rows("n"), numbers);
}

#[test]
fn notes_are_passed_over_and_two_tables_need_the_option() {
    assert_eq!(xlsx(&[("notes", "Exported\ntoday"), ("data", TABLE), ("blank", "")]).rows("sex"), ["F", "M"]);
    let two = || xlsx(&[("old", TABLE), ("new", "sex,score\nX,1")]);
    let sheet = |name: &str| ReadOptions { sheet: Some(name.into()), ..Default::default() };
    assert_eq!(two().error("sex").help.unwrap(), "choose one with `--sheet`");
    assert_eq!(two().options(sheet("New")).rows("sex"), ["X"]);
    assert_eq!(two().options(sheet("other")).error("sex").help.unwrap(), "give `--sheet` one of `old`, `new`");
}

#[test]
fn a_sheet_without_a_header_is_settled_by_the_option() {
    let folder = xlsx(&[("data", "F,0.25\nM,1")]);
    assert_eq!(folder.error("").code, "no-header");
    let options = ReadOptions { columns: Some(vec!["sex".into(), "score".into()]), ..Default::default() };
    assert_eq!(folder.options(options).rows("sex"), ["F", "M"]);
}

#[test]
fn a_totals_row_is_refused() {
    let error = xlsx(&[("data", &format!("{TABLE}\n\nTotal,1.25"))]).error("sex");
    assert_eq!(error.message, "row 5 of `a.xlsx` is a row of totals, marked `Total`");
}

#[test]
fn a_huge_cell_is_refused_before_it_is_parsed() {
    let error = xlsx(&[("data", &"x".repeat(17 << 20))]).error("");
    assert_eq!(error.message, "`a.xlsx` has a row longer than the limit of 16 MiB");
}

#[test]
fn a_damaged_workbook_is_an_error() {
    let mut bytes = workbook(&[("data", TABLE)]);
    assert_eq!(Folder::of("a.xlsx", &bytes[..bytes.len() / 2]).error("").code, "corrupt-file");
    let digit = memmem::find(&bytes, b"0.25").unwrap();
    bytes[digit] = b'9';
    assert_eq!(Folder::of("a.xlsx", bytes).error("").code, "corrupt-file");
}

#[test]
fn a_workbook_is_held_to_the_sizes_that_it_states() {
    for (stated, code) in [(300u32 << 20, "expands-too-far"), (10, "corrupt-file")] {
        let mut bytes = workbook(&[("data", TABLE)]);
        let last_entry = memmem::rfind(&bytes, b"PK\x01\x02").unwrap();
        bytes[last_entry + 24..last_entry + 28].copy_from_slice(&stated.to_le_bytes());
        assert_eq!(Folder::of("a.xlsx", bytes).error("").code, code);
    }
}

#[test]
fn a_sheet_read_in_stretches_gives_each_row_once_whatever_lies_beside_it() {
    let sheet = |rows: usize| {
        (0..rows).fold("n,m\n".to_owned(), |text, row| text + &format!("{row},1\n") + &"\n".repeat(row % 3))
    };
    for (own, other) in [(3000, 10), (3000, 5000), (5, 3000)] {
        let options = ReadOptions { sheet: Some("data".into()), ..ReadOptions::default() };
        let folder = xlsx(&[("other", &sheet(other)), ("data", &sheet(own))]).options(options).parts_of(100);
        assert_eq!(folder.rows("n"), (0..own).map(|row| row.to_string()).collect::<Vec<_>>());
        assert_eq!(folder.batches("n").unwrap().len() > 1, own > 5);
    }
    assert_eq!(xlsx(&[("data", &(sheet(3000) + "Total,3000"))]).parts_of(100).error("n").code, "totals-row");
    assert_eq!(
        xlsx(&[("data", &(sheet(3) + "Total,1\n" + &sheet(3000) + "Total,1"))]).parts_of(100).rows("n").len(),
        3006
    );
}

#[test]
fn a_row_out_of_order_is_an_error_in_any_stretch() {
    let text = (0..3000).fold("n,m\n".to_owned(), |text, row| text + &format!("{row},1\n"));
    let sheet = format!("<sheetData>{}</sheetData>", rows(&text));
    let moved = ["\"", "A", "B"]
        .iter()
        .fold(sheet, |xml, before| xml.replace(&format!("{before}101\""), &format!("{before}9101\"")));
    let folder = Folder::of("a.xlsx", workbook_of(&[("data", moved)])).parts_of(100);
    assert!(folder.error("n").message.contains("out of order"));
}

#[test]
fn an_error_cell_is_missing() {
    assert_eq!(xlsx(&[("data", "sex,n\n#N/A,1\nF,#DIV/0!")]).rows("sex n"), ["|1", "F|"]);
}

#[test]
fn formulas_that_were_never_calculated_are_refused_where_they_are_read() {
    let zeros = "sex,a,b\n".to_owned() + &"F,=0,=\n".repeat(100);
    let message = "`a.xlsx` has formulas in `a` that were never calculated";
    assert_eq!(xlsx(&[("data", &zeros)]).error("sex a").message, message);
    assert_eq!(xlsx(&[("data", &zeros)]).error("b").code, "uncalculated-formulas");
    assert_eq!(xlsx(&[("data", &zeros)]).rows("sex").len(), 100);
    assert_eq!(xlsx(&[("calculated", &zeros)]).rows("a"), ["0"; 100]);
    assert_eq!(xlsx(&[("data", &(zeros + "M,=1,=1"))]).rows("a")[99..], ["0", "1"]);
}

#[test]
fn no_stretch_starts_inside_a_merged_cell() {
    let text = (0..1500).fold("n,m\n".to_owned(), |text, row| text + &format!("{row},1\n^,2\n"));
    let folder = xlsx(&[("data", &text)]).parts_of(100);
    assert_eq!(folder.rows("n"), (0..3000).map(|row| (row / 2).to_string()).collect::<Vec<_>>());
    assert!(folder.batches("n").unwrap().len() > 1);
}

#[test]
fn tags_that_do_not_pair_up_are_an_error() {
    assert_eq!(xlsx(&[("data", "age,n\n<25,1\nold,2\nold,3")]).error("age").code, "corrupt-file");
    assert_eq!(xlsx(&[("data", "age,n\n&lt;25,1\na/>b<!-- <c> -->,2")]).rows("age"), ["<25", "a/>b"]);
}

#[test]
fn a_cell_in_the_wrong_row_is_an_error_in_any_stretch() {
    let sheet = format!("<sheetData>{}</sheetData>", rows(&("n,m,o\n".to_owned() + &"1,2,3\n".repeat(400))));
    for row in (70..400).step_by(37) {
        let moved = sheet.replace(&format!("\"B{row}\""), "\"B900\"").replace(&format!("\"C{row}\""), "\"C901\"");
        let folder = Folder::of("a.xlsx", workbook_of(&[("data", moved)])).parts_of(100);
        assert!(folder.error("m").message.contains("out of order"), "{row}");
    }
}
