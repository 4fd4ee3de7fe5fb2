//! Gives the Parquet reader its bytes. Small column chunks are read whole, since their pages are tiny and reading
//! each from the file costs eight system calls.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};

use crate::data::limits::{MAX_PAGE_BYTES, MIB};

const MAX_LOADED_CHUNK: u64 = 2 * MIB as u64;
const MAX_LOADED_TOTAL: u64 = 16 * MIB as u64;

#[derive(Clone)]
pub struct Chunks {
    file: Arc<File>,
    file_bytes: u64,
    /// Each with its position in the file, in order.
    loaded: Vec<(u64, Bytes)>,
    /// Says why reading failed, since the reader passes on only the text of an error.
    met_huge_page: Arc<AtomicBool>,
}

impl Chunks {
    pub fn load<'c>(
        path: &Path,
        wanted: impl Iterator<Item = &'c ColumnChunkMetaData>,
        met_huge_page: Arc<AtomicBool>,
    ) -> Result<Self> {
        let file = Arc::new(File::open(path)?);
        let mut chunks = Chunks { file_bytes: file.metadata()?.len(), file, loaded: Vec::new(), met_huge_page };
        let (mut loaded, mut total) = (Vec::new(), 0);
        for (start, length) in wanted.map(ColumnChunkMetaData::byte_range) {
            if length <= MAX_LOADED_CHUNK && total + length <= MAX_LOADED_TOTAL {
                total += length;
                loaded.push((start, chunks.get_bytes(start, length as usize)?));
            }
        }
        loaded.sort_by_key(|(start, _)| *start);
        chunks.loaded = loaded;
        Ok(chunks)
    }

    /// The rest of the loaded chunk that holds this position.
    fn loaded_from(&self, position: u64) -> Option<Bytes> {
        let (start, bytes) = self.loaded[..self.loaded.partition_point(|(start, _)| *start <= position)].last()?;
        (position - start < bytes.len() as u64).then(|| bytes.slice((position - start) as usize..))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.file_bytes
    }
}

impl ChunkReader for Chunks {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let source: Box<dyn Read + Send> = match self.loaded_from(start) {
            Some(bytes) => Box::new(bytes.reader()),
            None => Box::new(self.file.get_read(start)?),
        };
        Ok(PageHeader { source, seen: Vec::new(), is_huge: self.met_huge_page.clone() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        match self.loaded_from(start) {
            Some(bytes) if length <= bytes.len() => Ok(bytes.slice(..length)),
            _ if start.saturating_add(length as u64) <= self.file_bytes => self.file.get_bytes(start, length),
            _ => Err(ParquetError::EOF("a page lies past the end of the file".into())),
        }
    }
}

/// The stream from which the reader takes a page header. It would allocate whatever size the header states, so that
/// is checked on the way. Not sooner: the reader also opens streams elsewhere, which it never reads.
pub struct PageHeader {
    source: Box<dyn Read + Send>,
    seen: Vec<u8>,
    is_huge: Arc<AtomicBool>,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const THROUGH_SIZE: usize = 8;
        let count = self.source.read(buffer)?;
        if self.seen.len() < THROUGH_SIZE {
            self.seen.extend(buffer[..count].iter().take(THROUGH_SIZE - self.seen.len()));
            if stated_page_bytes(&self.seen) > MAX_PAGE_BYTES {
                self.is_huge.store(true, Ordering::Relaxed);
                return Err(io::Error::other("a page is too large"));
            }
        }
        Ok(count)
    }
}

/// A page header starts with two Thrift integers, each after a tag: the page's type, and its expanded size doubled.
fn stated_page_bytes(header: &[u8]) -> u64 {
    let [0x15, _, 0x15, varint @ ..] = header else { return 0 };
    let length = varint.iter().position(|byte| byte & 0x80 == 0).map_or(varint.len(), |last| last + 1);
    varint[..length].iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)) / 2
}
