//! The columns that were gathered, each held once however many times it is used.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::grouping::Grouping;
use crate::check::row::RowId;
use crate::engine::{Series, gather};
use crate::plan::Kept;

#[derive(Default)]
pub struct Gathered {
    pub rows: usize,
    pub features: HashMap<RowId, Vec<Series>>,
    /// With 0 where a value is missing.
    pub numbers: HashMap<Kept, ScalarBuffer<f64>>,
    groupings: HashMap<Vec<(RowId, String)>, Arc<Grouping>>,
}

/// A number for each row, which is 1 unless a column gives it.
#[derive(Clone)]
pub struct Factor(Option<ScalarBuffer<f64>>);

impl Factor {
    pub fn of(&self, rows: &[usize]) -> Factor {
        Factor(self.0.as_ref().map(|values| gather(values, rows).into()))
    }

    #[inline]
    pub fn at(&self, row: usize) -> f64 {
        self.0.as_ref().map_or(1.0, |values| values[row])
    }
}

impl Gathered {
    pub fn new(all_rows: usize, columns: impl Iterator<Item = (Kept, Vec<Series>)>) -> Gathered {
        let mut gathered = Gathered::default();
        for (kept, mut series) in columns {
            if let Kept::Feature(id) = kept {
                gathered.features.insert(id, series);
            } else if let Some(Series::Numbers(values)) = series.pop() {
                gathered.numbers.insert(kept, values.into());
            }
        }
        Gathered { rows: gathered.numbers.get(&Kept::Position).map_or(all_rows, |kept| kept.len()), ..gathered }
    }

    pub fn numbers(&self, id: RowId) -> ScalarBuffer<f64> {
        self.numbers[&Kept::Number(id)].clone()
    }

    pub fn factor(&self, id: Option<RowId>) -> Factor {
        Factor(id.map(|id| self.numbers(id)))
    }

    pub fn grouping(&mut self, columns: &[(RowId, String)]) -> Arc<Grouping> {
        let new = || {
            let labelled = columns.iter().filter_map(|(id, _)| match &self.features[id][0] {
                Series::Labels { codes, labels } => Some((&codes[..], &labels[..])),
                Series::Numbers(_) => None,
            });
            let names = columns.iter().map(|(_, name)| name.clone()).collect();
            Arc::new(Grouping::new(names, &Vec::from_iter(labelled), self.rows))
        };
        self.groupings.entry(columns.to_vec()).or_insert_with(new).clone()
    }
}
