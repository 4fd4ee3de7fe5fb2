//! The limits on data files, and the sizes in which they are read.

pub const MIB: usize = 1 << 20;

/// The longest row of a text file. It also bounds how much an unclosed quote can make us hold.
pub const MAX_ROW_BYTES: usize = 16 * MIB;
pub const MAX_COLUMNS: usize = 100_000;
/// What the requested columns of one compressed Arrow batch, or all of a workbook, may expand to.
pub const MAX_EXPANDED_BYTES: u64 = 1024 * MIB as u64;
/// What the members of a workbook that are held in memory (all but its sheets) may expand to.
pub const MAX_WORKBOOK_MEMORY_BYTES: u64 = 256 * MIB as u64;
/// What one page of a Parquet file may expand to. Writers aim for 1 MiB.
pub const MAX_PAGE_BYTES: u64 = 256 * MIB as u64;

/// The memory that the parsed footers of all files may keep between opening and reading.
pub const KEPT_FOOTER_BYTES: usize = 64 * MIB;
/// Rows in a batch of a columnar file: enough to spread the cost of a batch, few enough to stay in cache.
pub const COLUMNAR_BATCH_ROWS: usize = 32 * 1024;
/// Rows in a batch parsed from text, whose bytes are visited once for each column.
pub const TEXT_BATCH_ROWS: usize = 8 * 1024;

/// How much work makes a part. Tests shrink these to put boundaries everywhere.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    pub part_bytes: usize,
    pub part_rows: usize,
}

impl Default for Sizes {
    fn default() -> Self {
        Sizes { part_bytes: 4 * MIB, part_rows: 512 * 1024 }
    }
}

/// A limit as messages state it.
pub fn in_mib(bytes: u64) -> String {
    format!("{} MiB", bytes / MIB as u64)
}
