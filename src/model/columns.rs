//! Puts together the columns that a model is given.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use arrow_select::concat::concat;

use super::{CHANGED, Feed, Model};
use crate::check::Graph;
use crate::data::{common_type, converted};
use crate::diagnostic::Error;

pub fn replaced(batch: &RecordBatch, name: &str, column: ArrayRef) -> Result<RecordBatch, Error> {
    let marked = Field::new(name, column.data_type().clone(), true).with_metadata([(CHANGED, "")]);
    with_columns(batch, |field, own| {
        Ok(if field.name() == name { (marked.clone(), column.clone()) } else { (field.clone(), own.clone()) })
    })
}

pub fn without_truth(graph: &Graph, batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let is_sent = |&place: &usize| !graph.truth_columns.contains(batch.schema_ref().field(place).name());
    batch.project(&Vec::from_iter((0..batch.num_columns()).filter(is_sent)))
}

fn with_columns(
    batch: &RecordBatch,
    column: impl Fn(&Field, &ArrayRef) -> Result<(Field, ArrayRef), ArrowError>,
) -> Result<RecordBatch, Error> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, own)| column(field, own));
    let (fields, arrays): (Vec<Field>, _) = columns.collect::<Result<_, _>>()?;
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
}

/// A model may read the codes of a categorical, so equal lists of categories stay as they are.
pub fn joined(name: &str, old: &ArrayRef, new: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    if old.data_type() != new.data_type() {
        let kind = common_type(old.data_type(), new.data_type());
        return concat(&[&converted(old, name, &kind)?, &converted(new, name, &kind)?]);
    }
    match old.as_any_dictionary_opt().zip(new.as_any_dictionary_opt()) {
        Some((known, coded)) if known.values() == coded.values() => {
            concat(&[old, &coded.with_values(known.values().clone())])
        }
        _ => concat(&[old, new]),
    }
}

/// A model that is given the numbers of a text file as numbers.
pub struct WithNumbers<'a> {
    pub model: &'a dyn Model,
    /// The columns in which every cell is a number or missing.
    pub kinds: HashMap<String, DataType>,
}

impl Model for WithNumbers<'_> {
    fn score(&self, wanted: &[String], feed: &mut Feed) -> Result<Vec<RecordBatch>, Error> {
        let typed = |field: &Field, own: &ArrayRef| match self.kinds.get(field.name()) {
            Some(kind) => {
                Ok((field.clone().with_data_type(kind.clone()).with_nullable(true), arrow_cast::cast(own, kind)?))
            }
            None => Ok((field.clone(), own.clone())),
        };
        self.model.score(wanted, &mut |sink| feed(&mut |batch| sink(with_columns(&batch, typed)?)))
    }
}
