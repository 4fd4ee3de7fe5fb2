//! The leaves that need every row's score at once.

use rayon::prelude::*;

use super::interval::median_limits;
use super::leaves::{CellInfluence, Measured, Selection, Tails, mean_of_scores};
use super::sheet::Sheet;
use super::stratum::{Reason, Stratum};
use super::vacuity::Vacuity;
use crate::check::node::{Leaf, Relative};
use crate::check::row::RowId;
use crate::plan::Kept;
use crate::stats::ranks::{Ladder, Ranking};
use crate::stats::significance;

const ROWS_PER_TASK: usize = 4096;

impl Stratum<'_> {
    fn ladder(&self, sheet: &Sheet, cells: &[u32], score: RowId, weight: Option<RowId>) -> Ladder {
        let weights = weight.or(self.run.graph.frequency).map(|_| {
            cells.iter().flat_map(|&cell| (0..sheet.kept_len(cell)).map(sheet.kept_weights(weight, cell))).collect()
        });
        Ladder::new(sheet.kept_of_all(Kept::Number(score), cells), weights)
    }

    pub fn ranked(
        &self,
        relative: &Relative,
        leaf: &Leaf,
        selection: &Selection,
        measured: &mut Measured,
    ) -> Vec<Result<f64, Reason>> {
        let sheet = selection.sheet;
        let (truth, score, is_auc, strict) = match *relative {
            Relative::RocAuc { truth, score } => (truth, score, true, false),
            Relative::AveragePrecision { truth, score, strict } => (truth, score, false, strict),
            Relative::BiasScore { truth, score } => {
                return selection.groups().map(|cells| bias_score(sheet, cells, truth, score)).collect();
            }
            Relative::ScoringRate { score, below } => {
                let ladder = self.ladder(sheet, self.population.side(leaf.dataset).1, score, None);
                let mut limits = self.confidence.into_iter().flat_map(median_limits);
                measured.has_loose_median = limits.any(|errors| ladder.next_level(errors).is_some());
                let median = ladder.next_level(self.median_errors).unwrap_or_else(|| ladder.median());
                let is_better = |cell| {
                    sheet
                        .kept(Kept::Number(score), cell)
                        .iter()
                        .map(move |&x| f64::from(if below { x < median } else { x > median }))
                };
                let population = self.population.side(leaf.dataset).1;
                measured.vacuity = population
                    .iter()
                    .flat_map(|&cell| is_better(cell))
                    .all(|better| better == 0.0)
                    .then_some(Vacuity::Median);
                let rate = |cells| {
                    mean_of_scores(
                        sheet,
                        leaf,
                        cells,
                        is_better,
                        measured.influence.as_mut().map(|influence| (influence, 1.0)),
                    )
                };
                return selection.groups().map(rate).collect();
            }
            Relative::Neighbours { .. } => unreachable!("neighbours are not ranked"),
        };

        let (is_positive, sampled) = (sheet.meets(std::slice::from_ref(&truth)), measured.influence.is_some());
        let measure = |cells: &[u32]| {
            let (of_positives, of_negatives): (Vec<u32>, Vec<u32>) = cells.iter().partition(|&&cell| is_positive(cell));
            let ladder = |cells: &[u32]| self.ladder(sheet, cells, score, leaf.weight);
            let (positives, negatives) = rayon::join(|| ladder(&of_positives), || ladder(&of_negatives));
            let (totals, ranking) = ([negatives.total(), positives.total()], Ranking { positives, negatives });
            let rows =
                [&of_negatives, &of_positives].map(|cells| cells.iter().map(|&cell| sheet.rows(cell)).sum::<f64>());
            if totals[1] == 0.0 || is_auc && totals[0] == 0.0 {
                return (Err(if cells.is_empty() { Reason::NoRows } else { Reason::OneClass }), 0.0, Vec::new());
            }
            let value = if is_auc { ranking.roc_auc() } else { ranking.average_precision(strict) };
            let influences = |pull: &(dyn Fn(bool, f64) -> f64 + Sync)| -> Vec<(u32, CellInfluence)> {
                let of = |cell: u32| {
                    let positive = is_positive(cell);
                    let pulls = sheet
                        .kept(Kept::Number(score), cell)
                        .par_iter()
                        .with_min_len(ROWS_PER_TASK)
                        .map(|&x| pull(positive, x))
                        .collect();
                    let tails = Tails::bounded([-value, if is_auc || positive { 1.0 - value } else { 0.0 }]);
                    CellInfluence {
                        pulls,
                        denominator: totals[usize::from(positive || !is_auc)],
                        is_counted: is_auc || positive,
                        tails,
                    }
                };
                cells.iter().map(|&cell| (cell, of(cell))).collect()
            };
            let influences = match (sampled, is_auc) {
                (false, _) => Vec::new(),
                (true, true) => influences(&ranking.roc_auc_influence(value)),
                (true, false) => influences(&ranking.average_precision_influence(value, strict)),
            };
            (Ok(value), if is_auc { rows[0].min(rows[1]) } else { rows[1] }, influences)
        };
        let found: Vec<_> = selection.groups().collect::<Vec<_>>().into_par_iter().map(measure).collect();
        let record = |(group, (value, support, influences)): (usize, (_, f64, Vec<_>))| {
            measured.support[group] = support;
            if let Some(influence) = &mut measured.influence {
                influence.cells.extend(influences);
            }
            value
        };
        found.into_iter().enumerate().map(record).collect()
    }
}

fn bias_score(sheet: &Sheet, cells: &[u32], truth: RowId, score: RowId) -> Result<f64, Reason> {
    let hits = cells.iter().map(|&cell| sheet.formula(truth)[cell as usize] * sheet.rows(cell)).sum();
    let of_cell = |&cell: &u32| {
        let times = sheet.kept_weights(None, cell);
        sheet.kept(Kept::Number(score), cell).iter().enumerate().map(move |(row, &score)| (score, times(row)))
    };
    // No factor mends a score that was certain and wrong, and two of them must not cancel.
    let is_impossible =
        |&cell: &u32| sheet.kept(Kept::Number(score), cell).contains(&(1.0 - sheet.formula(truth)[cell as usize]));
    match cells {
        [] => Err(Reason::NoRows),
        _ if cells.iter().any(is_impossible) => Err(Reason::NotFinite),
        _ => Ok(significance::bias_score(hits, || cells.iter().flat_map(of_cell))),
    }
}
