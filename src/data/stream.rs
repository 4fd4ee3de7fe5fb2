//! Reads a text file, whatever its compression, as blocks of whole rows.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::sync::{Arc, Mutex};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr2_iter, memrchr2};

use super::error::{Place, Problem};
use super::gzip::Gzip;
use super::limits::{MAX_ROW_BYTES, MIB};
use super::schedule::lock;
use super::table::{Emit, Halt, Piece, Pieces};

/// The text of a file: decompressed, without a byte order mark, and turned from UTF-16 into UTF-8.
struct Text {
    reader: Box<dyn Read + Send>,
    is_compressed: bool,
    was_utf16: bool,
}

fn open(mut file: Arc<File>) -> io::Result<Text> {
    let mut magic = Vec::new();
    file.by_ref().take(4).read_to_end(&mut magic)?;
    file.rewind()?;
    let (bytes, is_compressed): (Box<dyn Read + Send>, _) = match magic[..] {
        [0x1f, 0x8b, ..] => (Box::new(Gzip::new(file)), true),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => (Box::new(zstd::Decoder::new(file)?), true),
        _ => (Box::new(file), false),
    };
    let mut bytes = BufReader::new(bytes);
    let was_utf16 = Encoding::for_bom(bytes.fill_buf()?).is_some_and(|(encoding, _)| encoding != UTF_8);
    // The decoder loses bytes at the end of a file if it is asked for very few.
    let reader = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
    Ok(Text { reader: Box::new(reader), is_compressed, was_utf16 })
}

/// A cell's bytes as text. Deciding for each cell keeps a first accent on the millionth line from mattering.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

/// The line, counted from 1, that holds this position of the text.
pub fn line_at(path: &Path, offset: u64) -> io::Result<u64> {
    let mut text = BufReader::with_capacity(MIB, open(Arc::new(File::open(path)?))?.reader.take(offset));
    let (mut line, mut previous) = (1, 0);
    while let chunk @ [.., last] = text.fill_buf()? {
        let before = |at: usize| at.checked_sub(1).map_or(previous, |at| chunk[at]);
        line += memchr2_iter(b'\n', b'\r', chunk).filter(|&at| [before(at), chunk[at]] != *b"\r\n").count() as u64;
        previous = *last;
        let length = chunk.len();
        text.consume(length);
    }
    Ok(line)
}

/// The position just after the last line break.
pub fn last_line_end(text: &[u8]) -> Option<usize> {
    memrchr2(b'\n', b'\r', text).map(|at| at + 1)
}

/// The first lines of a text file, from which its layout is worked out.
pub struct Sample {
    /// Ends with a line break.
    pub text: Vec<u8>,
    pub is_whole: bool,
}

impl Sample {
    pub fn read(path: &Path) -> Result<Sample, Problem> {
        const LINES: usize = 200;
        let mut sample = Sample { text: Vec::new(), is_whole: true };
        let mut lines = 0;
        for block in Blocks::open(path, 0, 32 * 1024, last_line_end)? {
            let block = block?;
            sample.text.extend(block.text());
            lines += memchr2_iter(b'\n', b'\r', block.text()).count();
            sample.is_whole = block.is_last;
            if lines >= LINES || sample.text.len() > MAX_ROW_BYTES {
                break;
            }
        }
        Ok(sample)
    }
}

/// Buffers that were used before, which saves the system from clearing fresh pages for every block.
type SpareBuffers = Arc<Mutex<Vec<Vec<u8>>>>;

/// Whole rows of text.
pub struct Block {
    buffer: Vec<u8>,
    length: usize,
    /// The position of the block in the file's text.
    offset: u64,
    /// The bytes of the file, before decompression, that were read for it.
    file_bytes: u64,
    pub is_last: bool,
    spares: SpareBuffers,
}

impl Block {
    /// Ends with a line break, even if the file does not.
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn place(&self, at: usize) -> Place {
        Place::Offset(self.offset + at as u64)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&self.spares).push(std::mem::take(&mut self.buffer));
    }
}

/// Cuts text into blocks with `last_row_end`, which is given text that starts where a row does.
pub struct Blocks<F> {
    file: Arc<File>,
    text: Text,
    last_row_end: F,
    block_bytes: usize,
    /// What was read beyond the end of the previous block.
    carried: Vec<u8>,
    offset: u64,
    file_position: u64,
    finished: bool,
    spares: SpareBuffers,
}

impl<F: Fn(&[u8]) -> Option<usize>> Blocks<F> {
    pub fn open(path: &Path, offset: u64, block_bytes: usize, last_row_end: F) -> io::Result<Self> {
        let file = Arc::new(File::open(path)?);
        let mut text = open(file.clone())?;
        // All threads wait for the one that decompresses, and it is quicker with blocks that stay in its cache.
        let block_bytes = if text.is_compressed { block_bytes.min(MIB) } else { block_bytes };
        io::copy(&mut text.reader.by_ref().take(offset), &mut io::sink())?;
        let (carried, spares) = Default::default();
        Ok(Blocks { file, text, last_row_end, block_bytes, carried, offset, file_position: 0, finished: false, spares })
    }

    /// Makes each block a piece that `read` turns into batches.
    pub fn into_pieces<'a>(self, read: impl Fn(&Block, &mut Emit) -> Result<(), Halt> + Send + Sync + 'a) -> Pieces<'a>
    where
        F: Send + 'a,
    {
        let (read, block_bytes) = (Arc::new(read), self.block_bytes);
        Box::new(self.map(move |block| {
            let (block, read) = (block?, read.clone());
            let share = block.length as f64 / block_bytes as f64;
            Ok(Piece { bytes: block.file_bytes, share, read: Box::new(move |emit| read(&block, emit)) })
        }))
    }

    fn read_block(&mut self) -> Result<Block, Problem> {
        let mut buffer = lock(&self.spares).pop().unwrap_or_default();
        let mut filled = self.carried.len();
        let mut wanted = (filled + self.block_bytes).min(MAX_ROW_BYTES + 1);
        grow(&mut buffer, filled);
        buffer[..filled].copy_from_slice(&self.carried);
        let (length, is_last) = loop {
            filled = self.fill(&mut buffer, filled, wanted)?;
            if filled < wanted {
                if self.text.was_utf16 && buffer[..filled].ends_with("\u{fffd}".as_bytes()) {
                    return Err(Problem::corrupt("it ends in the middle of a character"));
                }
                grow(&mut buffer, filled + 1);
                buffer[filled] = b'\n';
                filled += 1;
                break (filled, true);
            } else if let Some(end) = (self.last_row_end)(&buffer[..filled]) {
                break (end, false);
            } else if filled > MAX_ROW_BYTES {
                let problem = Problem::row_too_long().help("look there for a quote that is never closed");
                return Err(problem.at(Place::Offset(self.offset)));
            }
            wanted = (2 * wanted).min(MAX_ROW_BYTES + 1);
        };
        self.carried = buffer[length..filled].to_vec();
        let file_bytes = self.file.stream_position()?.saturating_sub(self.file_position);
        let block = Block { buffer, length, offset: self.offset, file_bytes, is_last, spares: self.spares.clone() };
        self.file_position += file_bytes;
        self.offset += length as u64;
        Ok(block)
    }

    /// Reads until `wanted` bytes are there or the text ends. The buffer grows only as the text does, since most
    /// files are far smaller than a block.
    fn fill(&mut self, buffer: &mut Vec<u8>, mut filled: usize, wanted: usize) -> io::Result<usize> {
        while filled < wanted {
            grow(buffer, wanted.min(filled + (filled / 2).max(32 * 1024)));
            let end = wanted.min(buffer.len());
            match self.text.reader.read(&mut buffer[filled..end]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }
}

fn grow(buffer: &mut Vec<u8>, length: usize) {
    buffer.resize(length.max(buffer.len()), 0);
}

impl<F: Fn(&[u8]) -> Option<usize>> Iterator for Blocks<F> {
    type Item = Result<Block, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let block = (!self.finished).then(|| self.read_block())?;
        self.finished = block.as_ref().map_or(true, |block| block.is_last);
        Some(block)
    }
}
