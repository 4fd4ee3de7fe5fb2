//! Tells a file's format from its first bytes, and opens it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::csv::CsvTable;
use super::error::Problem;
use super::ipc::IpcTable;
use super::jsonl::JsonTable;
use super::limits::MAX_COLUMNS;
use super::parquet::ParquetTable;
use super::stream::Sample;
use super::table::{Opening, Table};
use super::xlsx::XlsxTable;
use super::{DataFile, ReadOptions};

const FORMATS: &str = "the formats are Parquet, Arrow IPC, xlsx, and CSV or JSON Lines (also with gzip or zstd)";

pub fn open(file: &DataFile, opening: Opening) -> Result<Box<dyn Table>, Problem> {
    let path = file.path.as_path();
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    let extension = Path::new(&file.name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let table: Box<dyn Table> = match start[..] {
        [] => return Err(Problem::empty()),
        // A page header follows the magic, which tells the file from a CSV whose first column is `PAR1`.
        [b'P', b'A', b'R', b'1', next, ..] if next.is_ascii_control() && !next.is_ascii_whitespace() => {
            Box::new(ParquetTable::open(path, opening)?)
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => Box::new(IpcTable::open_file(path)?),
        [0xff, 0xff, 0xff, 0xff, ..] => Box::new(IpcTable::open_stream(path)?),
        [b'P', b'K', 3, 4, ..] => Box::new(XlsxTable::open(path, opening)?),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            return Err(unsupported("is an old or password-protected workbook").help("save it as plain xlsx or CSV"));
        }
        _ if start.starts_with(b"version https://git-lfs.github.com/spec/") => {
            return Err(Problem::new("lfs-pointer", "is a Git LFS pointer, not the data itself")
                .help("run `git lfs pull`, or turn on LFS in the checkout step"));
        }
        _ if ["orc", "avro"].contains(&extension.as_str()) => {
            return Err(unsupported(&format!("is a `.{extension}` file")));
        }
        _ if extension == "parquet" => Box::new(ParquetTable::open(path, opening)?),
        _ if ["arrow", "arrows", "feather", "ipc", "xlsx"].contains(&extension.as_str()) => {
            return Err(unsupported(&format!("does not start as a `.{extension}` file does")));
        }
        _ => open_text(path, &extension, opening.options)?,
    };
    if table.headers().len() > MAX_COLUMNS { Err(Problem::too_many_columns()) } else { Ok(table) }
}

fn open_text(path: &Path, extension: &str, options: &ReadOptions) -> Result<Box<dyn Table>, Problem> {
    let sample = Sample::read(path)?;
    let first_line = sample.text.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    if first_line.iter().any(|&byte| byte < b'\t') {
        return Err(unsupported("is neither text nor a known binary format"));
    }
    let mut visible = sample.text.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (visible.next(), visible.next()) {
        (None, _) if sample.is_whole => Err(Problem::empty()),
        (Some(b'['), Some(b'{')) => Err(unsupported("is one JSON array, not JSON Lines")
            .help("write one object on each line, as `jq -c '.[]'` and pandas' `lines=True` do")),
        (Some(b'{'), Some(b'"' | b'}')) => Ok(Box::new(JsonTable::open(path)?)),
        _ if ["jsonl", "ndjson", "json"].contains(&extension) => Ok(Box::new(JsonTable::open(path)?)),
        _ => Ok(Box::new(CsvTable::open(&sample, options)?)),
    }
}

fn unsupported(predicate: &str) -> Problem {
    Problem::new("unsupported-format", predicate).help(FORMATS)
}
