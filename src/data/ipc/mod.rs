//! Reads Arrow IPC files and streams. A piece is one of their batches.

mod body;
mod messages;

use std::collections::HashMap;
use std::fs::File;
use std::iter;
use std::path::Path;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{FieldRef, Schema, SchemaRef};
use messages::{Message, Messages};

use super::error::Problem;
use super::intern::{Interner, bytes_of};
use super::limits::COLUMNAR_BATCH_ROWS;
use super::table::{Emit, Halt, Piece, Pieces, Scan, Table};

type Open = fn(&Path) -> Result<(Schema, Messages), Problem>;
type Dictionaries = HashMap<i64, ArrayRef>;

pub struct IpcTable {
    headers: Vec<String>,
    open: Open,
}

impl IpcTable {
    pub fn open_file(path: &Path) -> Result<Self, Problem> {
        IpcTable::new(path, Messages::of_file)
    }

    pub fn open_stream(path: &Path) -> Result<Self, Problem> {
        IpcTable::new(path, Messages::of_stream)
    }

    fn new(path: &Path, open: Open) -> Result<Self, Problem> {
        let (schema, _) = open(path)?;
        Ok(IpcTable { headers: super::headers_of(&schema), open })
    }
}

impl Table for IpcTable {
    fn headers(&self) -> &[String] {
        &self.headers
    }

    fn is_typed(&self) -> bool {
        true
    }

    fn pieces<'a>(&'a self, scan: Scan<'a>) -> Result<Pieces<'a>, Problem> {
        let (schema, mut messages) = (self.open)(scan.path)?;
        let (projection, places) = scan.columnar_projection();
        let is_text = places.iter().map(|&place| schema.field(projection[place]).data_type().is_string()).collect();
        let as_bytes = |field: &FieldRef| match bytes_of(field.data_type()) {
            Some(kind) => Arc::new(field.as_ref().clone().with_data_type(kind)),
            None => field.clone(),
        };
        let schema = Arc::new(Schema { fields: schema.fields().iter().map(as_bytes).collect(), ..schema });
        let reader = Arc::new(Reader { scan, schema, projection, places, is_text });
        // A stream may replace a dictionary, so each piece keeps the ones in force when it was cut.
        let mut dictionaries = Arc::new(Dictionaries::new());
        let mut next_piece = move || {
            while let Some(message) = messages.read_next()? {
                let Some(batch) = message.parse()?.header_as_record_batch() else {
                    reader.load_dictionary(&message, Arc::make_mut(&mut dictionaries))?;
                    continue;
                };
                let effort = if batch.compression().is_some() { COMPRESSED_EFFORT } else { 1.0 };
                let share = effort * batch.length() as f64 / scan.sizes.part_rows as f64;
                let (reader, dictionaries) = (reader.clone(), dictionaries.clone());
                let bytes = message.body.end - message.body.start;
                let read = Box::new(move |emit: &mut Emit| reader.read(&message, &dictionaries, emit));
                return Ok(Some(Piece { bytes, share: share.max(MIN_BATCH_SHARE), read }));
            }
            Ok(None)
        };
        Ok(Box::new(iter::from_fn(move || next_piece().transpose())))
    }
}

/// How many times as long a compressed row takes.
const COMPRESSED_EFFORT: f64 = 4.0;
/// Bounds how many tiny batches, each holding its metadata, make one part.
const MIN_BATCH_SHARE: f64 = 1.0 / 1024.0;

struct Reader<'a> {
    scan: Scan<'a>,
    schema: SchemaRef,
    projection: Vec<usize>,
    /// The place of each wanted column in the projection.
    places: Vec<usize>,
    /// Whether each is text. That is read as bytes, or Arrow would check every row for UTF-8.
    is_text: Vec<bool>,
}

impl Reader<'_> {
    fn load_dictionary(&self, message: &Message, dictionaries: &mut Dictionaries) -> Result<(), Problem> {
        let values = message.parse()?.header_as_dictionary_batch().and_then(|dictionary| dictionary.data());
        let (message, body) = body::read(&File::open(self.scan.path)?, message, &expected(values)?, |_| true)?;
        let message = message.parse()?;
        let dictionary = expected(message.header_as_dictionary_batch())?;
        Ok(read_dictionary(&body, dictionary, &self.schema, dictionaries, &message.version())?)
    }

    fn read(&self, message: &Message, dictionaries: &Dictionaries, emit: &mut Emit) -> Result<(), Halt> {
        let stored = expected(message.parse()?.header_as_record_batch())?;
        let wanted = body::wanted_buffers(&stored, &self.schema, &self.projection);
        let is_wanted = |buffer| wanted.get(buffer) == Some(&true);
        let (message, body) = body::read(&File::open(self.scan.path)?, message, &stored, is_wanted)?;
        let message = message.parse()?;
        let stored = expected(message.header_as_record_batch())?;
        let projection = Some(self.projection.as_slice());
        let batch =
            read_record_batch(&body, stored, self.schema.clone(), dictionaries, projection, &message.version())?;
        let mut interners: Vec<Interner> = self.places.iter().map(|_| Interner::default()).collect();
        for slice in super::slices(&batch, COLUMNAR_BATCH_ROWS) {
            let columns =
                self.places.iter().zip(&self.is_text).zip(&mut interners).map(|((&place, &is_text), interner)| {
                    if is_text { interner.decoded(slice.column(place)) } else { Ok(slice.column(place).clone()) }
                });
            emit(columns.collect::<Result<_, _>>()?, slice.num_rows())?;
        }
        Ok(())
    }
}

fn expected<T>(header: Option<T>) -> Result<T, Problem> {
    header.ok_or_else(|| Problem::corrupt("a message is neither a batch nor a dictionary"))
}
