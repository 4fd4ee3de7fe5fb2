//! Lets several parsers each read a stretch of one large sheet.
//!
//! The parser can only start at the top of a sheet, and takes nine tenths of the time. So the workbook is unpacked
//! into a temporary one, and each parser gets a view of that which leaps from the first row to its own.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use memchr::memmem;
use tempfile::{NamedTempFile, TempPath};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::data::error::Problem;
use crate::data::limits::MAX_ROW_BYTES;

/// A row's number, and where its tag starts in the file.
type RowStart = (u64, u64);

pub struct Unpacked {
    path: TempPath,
    /// For each sheet, some of its rows.
    sheets: Vec<Vec<RowStart>>,
}

impl Unpacked {
    /// Notes a row in every `step` bytes.
    pub fn new(path: &Path, step: usize) -> Result<Self, Problem> {
        let (mut archive, file) = (ZipArchive::new(BufReader::new(File::open(path)?))?, NamedTempFile::new()?);
        let (mut unpacked, mut sheets) = (ZipWriter::new(BufWriter::new(file.as_file())), Vec::new());
        for index in 0..archive.len() {
            let member = archive.by_index(index)?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            unpacked.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
            sheets.push(copy(BufReader::new(member), &mut unpacked, step)?);
        }
        unpacked.finish()?.flush()?;
        let mut written = ZipArchive::new(BufReader::new(file.reopen()?))?;
        for (index, rows) in sheets.iter_mut().enumerate() {
            let start = written.by_index(index)?.data_start().unwrap_or_default();
            rows.iter_mut().for_each(|(_, at)| *at += start);
        }
        sheets.retain(|rows| !rows.is_empty());
        Ok(Unpacked { path: file.into_temp_path(), sheets })
    }

    /// At most so many ranges that together hold every row number, and cut the longest sheet evenly.
    pub fn stretches(&self, count: usize) -> Vec<Range<u64>> {
        let longest = self.sheets.iter().max_by_key(|rows| rows.len()).map_or(&[][..], Vec::as_slice);
        let cuts = longest.iter().step_by(longest.len().div_ceil(count).max(1)).skip(1).map(|(number, _)| *number);
        let ends: Vec<u64> = [0].into_iter().chain(cuts).chain([u64::MAX]).collect();
        ends.windows(2).map(|ends| ends[0]..ends[1]).collect()
    }

    /// The workbook, in which each sheet lacks most of its rows before this one.
    pub fn starting_at(&self, first: u64) -> io::Result<Leaping> {
        let leap = |rows: &Vec<RowStart>| Some(rows[0].1..rows.iter().rfind(|(number, _)| *number <= first)?.1);
        let leaps = self.sheets.iter().filter_map(leap).filter(|leap| !leap.is_empty()).collect();
        Ok(Leaping { leaps, ..Leaping::none(&self.path)? })
    }
}

/// Copies a member, and gives a row in every `step` bytes. It gives none unless all are plainly numbered and in order.
fn copy(mut member: impl BufRead, out: &mut impl Write, step: usize) -> io::Result<Vec<RowStart>> {
    let (mut noted, mut chunk, mut offset, mut last, mut is_plain) = (Vec::new(), Vec::new(), 0, 0, true);
    while member.by_ref().take(step as u64).read_to_end(&mut chunk)? > 0 {
        // A chunk ends with a tag, so that none is cut in two.
        member.by_ref().take(MAX_ROW_BYTES as u64).read_until(b'>', &mut chunk)?;
        // In a comment or CDATA, what looks like a row is none.
        is_plain &= memmem::find(&chunk, b"<!").is_none();
        for (place, at) in
            memmem::find_iter(&chunk, b"<row").enumerate().filter(|(_, at)| !chunk[*at..].starts_with(b"<rowB"))
        {
            let number = row_number(&chunk[at..]).unwrap_or(0);
            is_plain &= std::mem::replace(&mut last, number) < number;
            noted.extend((place == 0).then_some((number, offset + at as u64)));
        }
        out.write_all(&chunk)?;
        offset += chunk.len() as u64;
        chunk.clear();
    }
    Ok(if is_plain { noted } else { Vec::new() })
}

/// The number in a row's tag, unless its first cell, by which the parser goes, states another.
fn row_number(xml: &[u8]) -> Option<u64> {
    let quoted = |xml: &[u8], start: &[u8]| {
        let value = xml.strip_prefix(start)?.split(|&byte| byte == b'"').next()?;
        str::from_utf8(value).ok()?.trim_start_matches(char::is_alphabetic).parse::<u64>().ok()
    };
    let (number, inside) = (quoted(xml, b"<row r=\"")?, &xml[memchr::memchr(b'>', xml)? + 1..]);
    quoted(inside, b"<c r=\"").is_none_or(|own| own == number).then_some(number)
}

/// A file in which reading up to the start of a leap goes on from its end.
pub struct Leaping {
    file: BufReader<File>,
    position: u64,
    leaps: Vec<Range<u64>>,
}

impl Leaping {
    pub fn none(path: &Path) -> io::Result<Self> {
        Ok(Leaping { file: BufReader::with_capacity(1 << 16, File::open(path)?), position: 0, leaps: Vec::new() })
    }
}

impl Read for Leaping {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = match self.leaps.iter().find(|leap| leap.start >= self.position) {
            Some(leap) if leap.start == self.position => self.seek(SeekFrom::Start(leap.end)).map(|_| u64::MAX)?,
            Some(leap) => leap.start - self.position,
            None => u64::MAX,
        };
        let count = self.file.by_ref().take(room).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Leaping {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}
