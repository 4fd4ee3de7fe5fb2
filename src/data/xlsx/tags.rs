//! Finds XML whose tags do not pair up, as when a writer leaves the `<` of `<25` as it is. The parser would run on
//! to the next tag that fits, and lose the rows between.

use std::io::{BufReader, Read};

use quick_xml::events::Event;

use crate::data::error::Problem;
use crate::vector;

const MOST_DEPTH: usize = 256;

/// How many more tags seem to open than to close. Text and comments can mislead this, but it is far quicker than
/// [`check`], which is needed only where the sum over a member is not 0.
pub fn surplus(xml: &[u8]) -> i64 {
    let change = |byte: u8, next: u8| {
        let [starts, closes, declares, is_empty] =
            [byte == b'<', next == b'/', next == b'?', (byte == b'/') & (next == b'>')].map(i8::from);
        starts * (1 - 2 * closes - declares) - is_empty
    };
    let changes = vector::zip(xml, xml.get(1..).unwrap_or_default(), change);
    vector::fold(&changes, 0, |sum, change| sum + i32::from(change)).into()
}

pub fn check(xml: impl Read) -> Result<(), Problem> {
    let (mut reader, mut buffer, mut depth) = (quick_xml::Reader::from_reader(BufReader::new(xml)), Vec::new(), 0usize);
    loop {
        match reader.read_event_into(&mut buffer).map_err(Problem::corrupt)? {
            Event::Start(_) if depth < MOST_DEPTH => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof if depth == 0 => return Ok(()),
            Event::Start(_) | Event::Eof => return Err(Problem::corrupt("its XML has a tag that is never closed")),
            _ => {}
        }
        buffer.clear();
    }
}
