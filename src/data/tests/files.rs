use std::ops::ControlFlow::Continue;

use super::{ColumnRequest, Folder, Usage};

fn names(folder: &Folder, paths: &[&str]) -> Vec<String> {
    let source = folder.open_paths(paths).unwrap();
    let relative = |file: &crate::data::DataFile| file.path.strip_prefix(&folder.root).unwrap().display().to_string();
    source.files().iter().map(|file| relative(file).replace('\\', "/")).collect()
}

fn spark_output() -> Folder {
    let files = ["b.csv", "a/2.csv", "a/1.csv", "_SUCCESS", ".b.csv.crc", "_temporary/3.csv", "[a].csv"];
    files.into_iter().fold(Folder::new(), |folder, name| folder.with(name, "x\n1\n"))
}

#[test]
fn folders_and_globs_are_sorted_and_skip_hidden_names() {
    let folder = spark_output();
    assert_eq!(names(&folder, &[""]), ["[a].csv", "a/1.csv", "a/2.csv", "b.csv"]);
    assert_eq!(names(&folder, &["*"]), ["[a].csv", "a/1.csv", "a/2.csv", "b.csv"]);
    assert_eq!(names(&folder, &["b.csv", "*/?.csv"]), ["b.csv", "a/1.csv", "a/2.csv"]);
}

#[test]
fn the_output_of_an_unfinished_job_is_refused() {
    let folder = Folder::of("out/0.csv", "x\n1\n").with("out/_temporary/0/1.csv", "x\n2\n");
    assert_eq!(folder.error("x").message, "`out` is the output of a job that has not finished");
    assert_eq!(folder.with("out/_SUCCESS", "").rows("x"), ["1"]);
}

#[test]
fn a_path_that_is_spelled_out_is_read() {
    assert_eq!(
        names(&spark_output(), &["[a].csv", "_temporary/*", "_SUCCESS"]),
        ["[a].csv", "_temporary/3.csv", "_SUCCESS"]
    );
}

#[test]
fn inputs_that_find_nothing_or_a_file_twice_are_errors() {
    let folder = spark_output();
    let message = |paths| folder.open_paths(paths).err().unwrap().message;
    assert_eq!(message(&["c.csv"]), "`c.csv` does not exist");
    assert_eq!(message(&["b.csv", "*.parquet"]), "no data files were found at `*.parquet`");
    assert_eq!(message(&["b.csv", "b.csv"]), "`b.csv` is given twice");
    assert_eq!(message(&["b.csv", "a/../b.csv"]), "`b.csv` and `a/../b.csv` are the same file, given twice");
}

#[test]
fn folders_give_columns_that_the_file_lacks() {
    let folder = Folder::of("year=2024/sex=F%2FX/0.csv", "a\n1\n2\n")
        .with("year=2025/sex=__HIVE_DEFAULT_PARTITION__/0.csv", "a\n3\n")
        .with("year=2026/sex=M/0.csv", "a,Sex\n4,own\n");
    assert_eq!(folder.open().unwrap().headers(), ["a", "year", "sex"]);
    assert_eq!(folder.rows("sex a year"), ["F/X|1|2024", "F/X|2|2024", "|3|2025", "own|4|2026"]);
}

#[test]
fn files_are_matched_by_column_name() {
    let folder = Folder::of("1.csv", "a,b\nx,1\n").with("2.jsonl", "{\"c\": 0, \"B\": 2, \"A\": \"y\"}");
    assert_eq!(folder.open().unwrap().headers(), ["a", "b", "c"]);
    assert_eq!(folder.rows("b a"), ["1|x", "2|y"]);
    let error = folder.error("a c");
    assert_eq!((error.message.as_str(), error.column), ("`1.csv` has no column `c`", Some(1)));
}

#[test]
fn a_repeated_header_is_an_error_if_it_is_used() {
    let folder = Folder::of("a.csv", "a,b,b\nx,1,2\n");
    assert_eq!(folder.open().unwrap().headers(), ["a", "b", "b"]);
    assert_eq!(folder.rows("a"), ["x"]);
    assert_eq!(folder.error("b").message, "`a.csv` has 2 columns named `b`");
}

#[test]
fn a_line_break_in_a_header_stays_out_of_messages() {
    let folder = Folder::of("a.csv", "\"b\nc\",\"b\nc\"\n1,2\n");
    let request = [ColumnRequest { name: "b\nc".into(), usage: Usage::Label }];
    let error = folder.open().unwrap().fold(&request, &|_| (), || (), |_, _| Continue(()), |()| ()).unwrap_err();
    assert_eq!(folder.without_root(error).message, "`a.csv` has 2 columns named `b c`");
}

#[test]
fn what_is_not_data_is_named() {
    for (name, content, code) in [
        ("a.csv", &b""[..], "empty-file"),
        ("a.csv", b"\n ,\n", "empty-file"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "lfs-pointer"),
        ("a.parquet", b"a,b\n1,2\n3,4\n", "corrupt-file"),
        ("a.xlsx", b"a,b\n1,2\n", "unsupported-format"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "unsupported-format"),
        ("a.pkl", b"\x80\x04\x95\x00", "unsupported-format"),
        ("_delta_log/0.json", b"{}", "unsupported-format"),
        ("a.orc", b"ORC\n\x0b", "unsupported-format"),
        ("a.json", br#"{"sex": {"0": "F"}, "y": {"0": 1}}"#, "unsupported-format"),
        ("a.json", br#"{"columns": ["sex"], "data": [["F"]]}"#, "unsupported-format"),
    ] {
        assert_eq!(Folder::of(name, content).error("").code, code, "{name}");
    }
}
