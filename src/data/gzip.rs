//! Reads gzip. One thread must inflate a whole file, so the inflater sets the speed, and this one is the fastest.

use std::io::{self, BufRead, BufReader, Read};

use sirocco::Format;
use sirocco::inflate::Reader;

/// All members of a file, as `cat a.gz b.gz` and `bgzip` make several.
pub struct Gzip<R>(Option<Reader<BufReader<R>>>);

impl<R: Read> Gzip<R> {
    pub fn new(file: R) -> Self {
        Gzip(Some(Reader::new(Format::Gzip, BufReader::with_capacity(1 << 17, file))))
    }
}

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() || member.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            self.0 = self.0.take().map(|ended| Reader::new(Format::Gzip, ended.into_inner()));
        }
        Ok(0)
    }
}
