//! Goes through a workbook's zip archive once before it is parsed: to check it, and to unpack it if it is large.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use memchr::{memmem, memrchr};
use zip::ZipArchive;

use super::stretches::{Unpacked, Unpacking};
use super::tags;
use crate::data::error::Problem;
use crate::data::limits::{MAX_EXPANDED_BYTES, MAX_ROW_BYTES, MAX_WORKBOOK_MEMORY_BYTES};
use crate::data::table::Opening;

/// For all the files of a table. Each stretch parses the shared strings again, so there are few.
const MAX_STRETCHES: u64 = 8;

/// What can be told from the XML without parsing it.
#[derive(Default)]
pub struct Contents {
    /// Listing merged cells costs a second parse of the sheet, so it is done only if there may be some.
    pub may_have_merges: bool,
    /// Whether its writer left the formulas for a spreadsheet program to calculate.
    pub awaits_calculation: bool,
    /// Absent if it is small, or if the temporary folder has no room for it.
    pub unpacked: Option<Unpacked>,
}

/// Refuses an archive that is not a workbook, expands too far, or is damaged.
pub fn verify(path: &Path, opening: Opening) -> Result<Contents, Problem> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
    let (sheet_bytes, held_bytes) = stated_sizes(&mut archive)?;
    let least_bytes = (opening.sizes.part_bytes as u64 / 32).max(4 * held_bytes).max(1);
    // A power of two shares out evenly among the usual numbers of cores.
    let stretches = 1 << (sheet_bytes / least_bytes).min(MAX_STRETCHES / opening.files as u64).max(1).ilog2();
    let mut unpacking = (stretches > 1).then(|| Unpacking::new(stretches).ok()).flatten();
    let (mut contents, step) = (Contents::default(), (least_bytes / 16).clamp(256, 1 << 16));
    // The parser trusts the stated sizes, and stops before the end of a sheet, where its checksum would be tested.
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let (name, stated) = (String::from_utf8_lossy(member.name_raw()).into_owned(), member.size());
        unpacking = unpacking.and_then(|unpacking| unpacking.start_member(&name).ok());
        let (mut open_tags, has_cells, has_settings) = (0, holds_cells(&name), is_workbook(&name));
        let expanded = for_each_chunk(member.take(stated + 1), step, |chunk| {
            open_tags += if has_cells { tags::surplus(chunk) } else { 0 };
            contents.may_have_merges |= memmem::find(chunk, b"mergeCell").is_some();
            contents.awaits_calculation |= has_settings && memmem::find(chunk, b"fullCalcOnLoad").is_some();
            unpacking = unpacking.take().and_then(|unpacking| unpacking.add(chunk).ok());
        })?;
        if expanded != stated {
            return Err(Problem::corrupt("a member of its archive is not the size that it states"));
        }
        if open_tags != 0 {
            tags::check(archive.by_index(index)?)?;
        }
    }
    Ok(Contents { unpacked: unpacking.and_then(|unpacking| unpacking.finish().ok()), ..contents })
}

fn is_workbook(member: &str) -> bool {
    member.to_lowercase().ends_with("workbook.xml")
}

fn holds_cells(member: &str) -> bool {
    let member = member.to_lowercase();
    member.ends_with(".xml") && (member.contains("worksheets") || member.contains("sharedstrings"))
}

/// What the sheets expand to, and what the other members do, which the parser holds in memory.
fn stated_sizes(archive: &mut ZipArchive<BufReader<File>>) -> Result<(u64, u64), Problem> {
    let (mut total, mut held, mut has_workbook) = (0u64, 0u64, false);
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index)?;
        let name = String::from_utf8_lossy(member.name_raw()).to_lowercase().replace('\\', "/");
        has_workbook |= is_workbook(&name);
        total = total.saturating_add(member.size());
        if !name.contains("worksheets/") {
            held = held.saturating_add(member.size());
        }
    }
    if !has_workbook {
        return Err(Problem::new("unsupported-format", "is a zip archive but not an xlsx workbook")
            .help("unpack it, or save it as xlsx or CSV"));
    }
    for (bytes, limit) in [(total, MAX_EXPANDED_BYTES), (held, MAX_WORKBOOK_MEMORY_BYTES)] {
        if bytes > limit {
            return Err(Problem::expands_past("contents", limit));
        }
    }
    Ok((total - held, held))
}

/// Passes on a member in chunks of about `step` bytes, which end with a tag so that none is cut. Gives its length.
fn for_each_chunk(member: impl Read, step: u64, mut visit: impl FnMut(&[u8])) -> Result<u64, Problem> {
    let (mut member, mut chunk, mut length) = (BufReader::new(member), Vec::new(), 0);
    // The bytes since the last tag, which the parser would hold whole.
    let mut text_bytes = 0;
    while member.by_ref().take(step).read_to_end(&mut chunk)? > 0 {
        member.by_ref().take(MAX_ROW_BYTES as u64 + 1).read_until(b'>', &mut chunk)?;
        let tag_start = memrchr(b'<', &chunk);
        text_bytes = tag_start.map_or(text_bytes + chunk.len(), |at| chunk.len() - at);
        if text_bytes > MAX_ROW_BYTES {
            return Err(Problem::row_too_long());
        }
        visit(&chunk);
        length += chunk.len() as u64;
        chunk.clear();
    }
    Ok(length)
}
