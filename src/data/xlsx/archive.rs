//! Checks a workbook's zip archive before it is parsed.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use memchr::{memchr, memmem};
use zip::ZipArchive;

use crate::data::error::Problem;
use crate::data::limits::{MAX_EXPANDED_BYTES, MAX_ROW_BYTES, MAX_WORKBOOK_MEMORY_BYTES};

/// What can be told from the XML written to it without parsing.
#[derive(Default)]
pub struct Contents {
    /// Listing merged cells costs a second parse of the sheet, so it is done only if there may be some.
    pub may_have_merges: bool,
    /// What the sheets expand to, and what the other members do.
    pub sheet_bytes: u64,
    pub held_bytes: u64,
    /// Roughly, the bytes since the last tag, which the parser would hold whole.
    text_bytes: usize,
}

impl Write for Contents {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A list of merges has the word three times at least, so the end of a write cannot hide it.
        self.may_have_merges |= memmem::find(bytes, b"mergeCell").is_some();
        self.text_bytes = if memchr(b'<', bytes).is_some() { 0 } else { self.text_bytes + bytes.len() };
        if self.text_bytes > MAX_ROW_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Refuses an archive that is not a workbook, expands too far, or is damaged.
pub fn verify(path: &Path) -> Result<Contents, Problem> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
    let (mut total, mut held, mut is_workbook) = (0u64, 0u64, false);
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index)?;
        let name = String::from_utf8_lossy(member.name_raw()).to_lowercase().replace('\\', "/");
        is_workbook |= name.ends_with("workbook.xml");
        total = total.saturating_add(member.size());
        if !name.contains("worksheets/") {
            held = held.saturating_add(member.size());
        }
    }
    if !is_workbook {
        return Err(Problem::new("unsupported-format", "is a zip archive but not an xlsx workbook")
            .help("unpack it, or save it as xlsx or CSV"));
    }
    for (bytes, limit) in [(total, MAX_EXPANDED_BYTES), (held, MAX_WORKBOOK_MEMORY_BYTES)] {
        if bytes > limit {
            return Err(Problem::expands_past("contents", limit));
        }
    }
    let mut contents = Contents { sheet_bytes: total - held, held_bytes: held, ..Contents::default() };
    // The parser trusts the stated sizes, and stops before the end of a sheet, where its checksum would be tested.
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let stated = member.size();
        let copied = io::copy(&mut member.take(stated + 1), &mut contents);
        if std::mem::take(&mut contents.text_bytes) > MAX_ROW_BYTES {
            return Err(Problem::row_too_long());
        }
        if copied? != stated {
            return Err(Problem::corrupt("a member of its archive is not the size that it states"));
        }
    }
    Ok(contents)
}
