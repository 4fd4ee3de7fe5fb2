//! Each test writes its own files and reads them through `Source`.

mod columnar;
mod csv;
mod files;
mod folding;
mod jsonl;
mod parallel_csv;
mod parquet_pages;
mod xlsx;

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;

use arrow_array::RecordBatch;
use arrow_cast::display::array_value_to_string;
use tempfile::TempDir;

use super::limits::Sizes;
use super::{ColumnRequest, DataError, Input, ReadOptions, Source, Usage};

/// A temporary folder of data files.
struct Folder {
    root: TempDir,
    options: ReadOptions,
    sizes: Sizes,
}

impl Folder {
    fn new() -> Self {
        let root = TempDir::with_prefix("data").unwrap();
        Folder { root, options: ReadOptions::default(), sizes: Sizes::default() }
    }

    fn of(name: &str, content: impl AsRef<[u8]>) -> Self {
        Folder::new().with(name, content)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn options(self, options: ReadOptions) -> Self {
        Folder { options, ..self }
    }

    /// Makes parts of this many bytes of text, or rows of a columnar file.
    fn parts_of(self, size: usize) -> Self {
        Folder { sizes: Sizes { part_bytes: size, part_rows: size }, ..self }
    }

    fn open_paths(&self, paths: &[&str]) -> Result<Source, DataError> {
        let inputs: Vec<_> = paths.iter().map(|path| Input::Path(self.root.path().join(path))).collect();
        Source::open_in(&inputs, &self.options, self.sizes).map_err(|error| self.without_root(error))
    }

    fn open(&self) -> Result<Source, DataError> {
        self.open_paths(&[""])
    }

    fn batches(&self, columns: &str) -> Result<Vec<RecordBatch>, DataError> {
        let mut all = Vec::new();
        let keep = |batches: &mut Vec<RecordBatch>, batch: &RecordBatch| {
            batches.push(batch.clone());
            ControlFlow::Continue(())
        };
        let counts = self.open()?.fold(&request(columns), &|_| (), Vec::new, keep, |batches| all.extend(batches));
        let counted: u64 = counts.map_err(|error| self.without_root(error))?.iter().sum();
        assert_eq!(counted, all.iter().map(|batch| batch.num_rows() as u64).sum::<u64>());
        Ok(all)
    }

    fn try_rows(&self, columns: &str) -> Result<Vec<String>, DataError> {
        let row = |batch: &RecordBatch, row| {
            let cells = batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap());
            cells.collect::<Vec<_>>().join("|")
        };
        let batches = self.batches(columns)?;
        Ok(batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |index| row(batch, index))).collect())
    }

    /// Each row as its cells joined by `|`.
    #[track_caller]
    fn rows(&self, columns: &str) -> Vec<String> {
        self.try_rows(columns).unwrap()
    }

    #[track_caller]
    fn error(&self, columns: &str) -> DataError {
        self.try_rows(columns).unwrap_err()
    }

    fn without_root(&self, error: DataError) -> DataError {
        let root = self.root.path().join("").display().to_string();
        DataError { message: error.message.replace(&root, ""), ..error }
    }
}

/// Column names between spaces: `#name` for a number, `*name` for a feature, and otherwise a label.
fn request(columns: &str) -> Vec<ColumnRequest> {
    let column = |word: &str| {
        let usage = match word.as_bytes()[0] {
            b'#' => Usage::Number,
            b'*' => Usage::Any,
            _ => Usage::Label,
        };
        ColumnRequest { name: word.trim_start_matches(['#', '*']).to_string(), usage }
    };
    columns.split_whitespace().map(column).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zstandard(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

fn with_threads<T: Send>(threads: usize, run: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run)
}
