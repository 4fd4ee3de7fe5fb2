//! What every file format provides.

use std::collections::HashMap;
use std::path::Path;

use arrow_array::ArrayRef;

use super::error::Problem;
use super::limits::Sizes;
use super::{ReadOptions, Usage};

/// A file whose header has been read. It holds no file open, since a folder may have thousands.
pub trait Table: Send + Sync {
    fn headers(&self) -> &[String];

    /// The metadata of its Arrow schema, if it has one.
    fn metadata(&self) -> HashMap<String, String> {
        HashMap::new()
    }

    /// Whether its columns have the same types whatever they are used for.
    fn is_typed(&self) -> bool {
        false
    }

    fn is_parquet(&self) -> bool {
        false
    }

    /// Fails if the file has a column beyond its headers, which a copy of it would lose.
    fn refuse_unlisted(&self, _path: &Path) -> Result<(), Problem> {
        Ok(())
    }

    /// Cuts the file into pieces, in order, that can be read in parallel.
    fn pieces<'a>(&'a self, scan: Scan<'a>) -> Result<Pieces<'a>, Problem>;
}

/// What a format is told when it opens a file.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub options: &'a ReadOptions,
    /// How many files the table has. They share the memory and disk that may be used to save work later.
    pub files: usize,
    pub sizes: Sizes,
}

/// One reading of one file.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub path: &'a Path,
    pub columns: &'a [Column],
    pub sizes: Sizes,
}

impl Scan<'_> {
    /// The distinct columns in file order, as columnar readers return them, and the place of each wanted column there.
    pub fn projection(&self) -> (Vec<usize>, Vec<usize>) {
        let mut distinct: Vec<_> = self.columns.iter().map(|column| column.index).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let places = self.columns.iter().map(|column| distinct.partition_point(|&i| i < column.index)).collect();
        (distinct, places)
    }

    /// Likewise, with at least one column: rows are counted in a real one, as metadata could claim any number.
    pub fn columnar_projection(&self) -> (Vec<usize>, Vec<usize>) {
        if self.columns.is_empty() { (vec![0], Vec::new()) } else { self.projection() }
    }
}

/// A column wanted from one file.
#[derive(Debug, Clone, Copy)]
pub struct Column {
    /// The position in the file's headers.
    pub index: usize,
    pub usage: Usage,
}

pub type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece<'a>, Problem>> + Send + 'a>;

/// Takes the wanted columns of one batch, and its number of rows.
pub type Emit<'a> = dyn FnMut(Vec<ArrayRef>, usize) -> Result<(), Halt> + 'a;

/// A run of rows that can be read without the others.
pub struct Piece<'a> {
    /// Roughly how many of the file's bytes it accounts for.
    pub bytes: u64,
    /// How much of a part it fills, where 1 is all.
    pub share: f64,
    pub read: Box<ReadPiece<'a>>,
}

pub type ReadPiece<'a> = dyn FnOnce(&mut Emit) -> Result<(), Halt> + Send + 'a;

/// Why a piece was not read to its end.
pub enum Halt {
    /// The caller has seen enough.
    Stopped,
    Failed(Problem),
}

impl<E: Into<Problem>> From<E> for Halt {
    fn from(error: E) -> Self {
        Halt::Failed(error.into())
    }
}
