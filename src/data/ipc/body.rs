//! Reads just the buffers of the wanted columns of an Arrow batch. Arrow's own readers load every column first.

use std::fs::File;

use arrow_buffer::{Buffer, MutableBuffer};
use arrow_schema::{DataType, Schema, UnionMode};

use super::messages::{Message, read_at};
use crate::data::error::Problem;
use crate::data::limits::MAX_EXPANDED_BYTES;

const ALIGNMENT: usize = 64;

/// Which of a batch's buffers belong to the columns of `projection`, which is sorted.
pub fn wanted_buffers(batch: &arrow_ipc::RecordBatch, schema: &Schema, projection: &[usize]) -> Vec<bool> {
    let listed = batch.buffers().map_or(0, |buffers| buffers.len());
    let mut view_counts = batch.variadicBufferCounts().into_iter().flatten().map(|count| (count as usize).min(listed));
    let mut wanted = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        let end = wanted.len() + buffer_count(field.data_type(), &mut view_counts);
        wanted.resize(end.min(listed), projection.binary_search(&index).is_ok());
    }
    wanted
}

/// How many buffers a column has, by the Arrow format. `view_counts` gives the extra ones of each view column.
fn buffer_count(data_type: &DataType, view_counts: &mut dyn Iterator<Item = usize>) -> usize {
    use DataType::*;
    let (own, children) = match data_type {
        Null => (0, vec![]),
        Utf8 | LargeUtf8 | Binary | LargeBinary => (3, vec![]),
        Utf8View | BinaryView => (2 + view_counts.next().unwrap_or(0), vec![]),
        List(item) | LargeList(item) | Map(item, _) => (2, vec![item]),
        ListView(item) | LargeListView(item) => (3, vec![item]),
        FixedSizeList(item, _) => (1, vec![item]),
        Struct(fields) => (1, fields.iter().collect()),
        RunEndEncoded(ends, values) => (0, vec![ends, values]),
        Union(fields, mode) => (1 + usize::from(*mode == UnionMode::Dense), fields.iter().map(|(_, f)| f).collect()),
        _ => (2, vec![]),
    };
    own + children.iter().map(|child| buffer_count(child.data_type(), view_counts)).sum::<usize>()
}

/// Reads the wanted buffers of `batch` side by side, and returns them with a message that says where they now are.
pub fn read(
    file: &File,
    message: &Message,
    batch: &arrow_ipc::RecordBatch,
    is_wanted: impl Fn(usize) -> bool,
) -> Result<(Message, Buffer), Problem> {
    let listed = batch.buffers().ok_or_else(|| Problem::corrupt("a batch has no buffers"))?;
    let body_bytes = message.body.end - message.body.start;
    // The list is an array of fixed-size structs inside the flatbuffer, so it can be changed in place.
    let mut metadata = message.metadata.clone();
    let list_start = listed.bytes().as_ptr().addr() - message.metadata.as_ptr().addr();
    let (entries, _) = metadata[list_start..].as_chunks_mut::<{ size_of::<arrow_ipc::Buffer>() }>();
    let (mut moves, mut end, mut stored) = (Vec::new(), 0usize, 0);
    for (index, (buffer, entry)) in listed.iter().zip(entries).enumerate() {
        let offset = u64::try_from(buffer.offset())?;
        let length = if is_wanted(index) { u64::try_from(buffer.length())? } else { 0 };
        stored += length;
        if offset + length > body_bytes || stored > body_bytes {
            return Err(Problem::corrupt("a buffer lies outside its batch"));
        }
        let start = end.next_multiple_of(ALIGNMENT);
        end = start + usize::try_from(length)?;
        entry.copy_from_slice(&arrow_ipc::Buffer::new(start as i64, length as i64).0);
        moves.push((message.body.start + offset, start..end));
    }
    let mut body = MutableBuffer::from_len_zeroed(end);
    let mut expanded = 0u64;
    for (position, target) in moves.into_iter().filter(|(_, target)| !target.is_empty()) {
        let bytes = &mut body[target];
        read_at(file, position, bytes)?;
        // A compressed buffer starts with its full length, or -1 if it was left as it is.
        if let (Some(_), Some(length)) = (batch.compression(), bytes.first_chunk()) {
            expanded += i64::from_le_bytes(*length).max(0) as u64;
        }
        if expanded > MAX_EXPANDED_BYTES {
            return Err(Problem::expands_past("a batch", MAX_EXPANDED_BYTES));
        }
    }
    Ok((Message { metadata, body: 0..0 }, body.into()))
}
