//! Batches that are already in memory, read like a file.

use std::ops::ControlFlow;

use arrow_array::RecordBatch;

use super::error::excerpt;
use super::limits::Sizes;
use super::{ColumnRequest, DataError, schedule};
use crate::text::HeaderIndex;

pub fn fold<S: Send>(
    batches: &[RecordBatch],
    request: &[ColumnRequest],
    sizes: Sizes,
    read: impl Fn(usize, &[RecordBatch]) -> (S, ControlFlow<()>) + Sync,
    mut merge: impl FnMut(S) -> ControlFlow<()> + Send,
) -> Result<(), DataError> {
    let Some(headers) = batches.first().map(|batch| super::headers_of(batch.schema_ref())) else { return Ok(()) };
    let headers = HeaderIndex::new(&headers);
    let place = |(index, wanted): (usize, &ColumnRequest)| {
        headers.find(&wanted.name).map_err(|_| DataError {
            code: "column-absent",
            message: format!("the table does not have the column `{}` exactly once", excerpt(&wanted.name, 80)),
            help: None,
            column: Some(index),
        })
    };
    let places: Vec<usize> = request.iter().enumerate().map(place).collect::<Result<_, _>>()?;
    let (mut parts, mut rows): (Vec<Vec<RecordBatch>>, usize) = (Vec::new(), sizes.part_rows);
    for batch in batches {
        let batch = batch.project(&places).expect("all batches have the table's columns");
        for slice in super::slices(&batch, sizes.part_rows) {
            if rows >= sizes.part_rows {
                rows = 0;
                parts.push(Vec::new());
            }
            rows += slice.num_rows();
            parts.last_mut().into_iter().for_each(|part| part.push(slice.clone()));
        }
    }
    let consume = |(state, flow)| {
        merge(state)?;
        flow
    };
    schedule::run_in_order(parts.iter().enumerate(), |(number, part)| read(number, part), consume);
    Ok(())
}
