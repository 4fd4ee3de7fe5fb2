//! Lets several parsers each read a stretch of one large sheet.
//!
//! The parser can only start at the top of a sheet, and takes nine tenths of the time. So the workbook is unpacked
//! into a temporary one, and each parser gets a view of that which leaps from the first row to its own.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use memchr::memmem;
use tempfile::{NamedTempFile, TempPath};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::data::error::Problem;

/// A row's number, and where its tag starts in the file.
type RowStart = (u64, u64);

/// A workbook that is being copied without compression.
pub struct Unpacking {
    writer: Box<ZipWriter<BufWriter<NamedTempFile>>>,
    members: Vec<Member>,
    stretches: usize,
}

#[derive(Default)]
struct Member {
    /// The first row of each chunk.
    rows: Vec<RowStart>,
    length: u64,
    last_row: u64,
    /// Whether some row is out of order or not plainly numbered, so that none can be leapt to.
    is_odd: bool,
}

impl Unpacking {
    pub fn new(stretches: usize) -> io::Result<Self> {
        Ok(Unpacking {
            writer: Box::new(ZipWriter::new(BufWriter::new(NamedTempFile::new()?))),
            members: Vec::new(),
            stretches,
        })
    }

    pub fn start_member(mut self, name: &str) -> Result<Self, Problem> {
        self.writer.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
        self.members.push(Member::default());
        Ok(self)
    }

    /// Takes more of the member, up to the end of a tag.
    pub fn add(mut self, chunk: &[u8]) -> io::Result<Self> {
        self.writer.write_all(chunk)?;
        self.members.last_mut().into_iter().for_each(|member| member.note_rows(chunk));
        Ok(self)
    }

    pub fn finish(self) -> Result<Unpacked, Problem> {
        let file = self.writer.finish()?.into_inner().map_err(io::Error::from)?;
        let (mut written, mut sheets) = (ZipArchive::new(BufReader::new(file.reopen()?))?, Vec::new());
        for (index, member) in self.members.into_iter().enumerate() {
            let start = written.by_index(index)?.data_start().unwrap_or_default();
            if !(member.is_odd || member.rows.is_empty()) {
                sheets.push(member.rows.into_iter().map(|(number, at)| (number, start + at)).collect());
            }
        }
        Ok(Unpacked { path: file.into_temp_path(), sheets, stretches: self.stretches })
    }
}

impl Member {
    fn note_rows(&mut self, chunk: &[u8]) {
        // In a comment or CDATA, what looks like a row is none.
        self.is_odd |= memmem::find(chunk, b"<!").is_some();
        for (place, at) in
            memmem::find_iter(chunk, b"<row").enumerate().filter(|(_, at)| !chunk[*at..].starts_with(b"<rowB"))
        {
            let number = row_number(&chunk[at..]).unwrap_or(0);
            self.is_odd |= std::mem::replace(&mut self.last_row, number) >= number;
            self.rows.extend((place == 0).then_some((number, self.length + at as u64)));
        }
        self.length += chunk.len() as u64;
    }
}

pub struct Unpacked {
    path: TempPath,
    /// For each sheet, some of its rows.
    sheets: Vec<Vec<RowStart>>,
    stretches: usize,
}

impl Unpacked {
    /// The numbers of rows that cut the longest sheet evenly.
    pub fn cuts(&self) -> impl Iterator<Item = u64> {
        let longest = self.sheets.iter().max_by_key(|rows| rows.len()).map_or(&[][..], Vec::as_slice);
        longest.iter().step_by(longest.len().div_ceil(self.stretches).max(1)).skip(1).map(|(number, _)| *number)
    }

    /// The workbook, in which each sheet lacks most of its rows before this one.
    pub fn starting_at(&self, first: u64) -> io::Result<Leaping> {
        let leap = |rows: &Vec<RowStart>| Some(rows[0].1..rows.iter().rfind(|(number, _)| *number <= first)?.1);
        let leaps = self.sheets.iter().filter_map(leap).filter(|leap| !leap.is_empty()).collect();
        Ok(Leaping { leaps, ..Leaping::none(&self.path)? })
    }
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
