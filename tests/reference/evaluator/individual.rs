//! Each row's part of the individual metrics, from all pairs of rows.

use super::formulas::Observation;
use super::rows::{Key, number, text_label};
use super::values::reduce;
use crate::table::{Row, cell};
use crate::tree::{Call, Policy, RowExpr};

fn squared_distances(rows: &[Row], policy: &Policy, unscaled: bool) -> Vec<Vec<f64>> {
    let mut distances = vec![vec![0.0; rows.len()]; rows.len()];
    let mut add = |part: &dyn Fn(usize, usize) -> f64| {
        for (a, from_a) in distances.iter_mut().enumerate() {
            from_a.iter_mut().enumerate().for_each(|(b, distance)| *distance += part(a, b));
        }
    };
    for feature in &policy.features {
        if ["sex", "race"].contains(feature) {
            let labels: Vec<_> = rows.iter().map(|row| text_label(cell(row, feature))).collect();
            add(&|a, b| if labels[a] == labels[b] { 0.0 } else { 2.0 });
            continue;
        }
        let values: Vec<_> = rows.iter().map(|row| number(&RowExpr::Column(feature), row, policy)).collect();
        let present: Vec<f64> = values.iter().flatten().copied().collect();
        let mean = reduce("mean", &present);
        let variance = reduce("mean", &present.iter().map(|x| (x - mean).powi(2)).collect::<Vec<_>>());
        if variance > 0.0 {
            let scale = if unscaled { 1.0 } else { variance };
            add(&|a, b| (values[a].unwrap_or(mean) - values[b].unwrap_or(mean)).powi(2) / scale);
        }
    }
    distances
}

/// The rows that are neighbours for sure, and those from which the remaining places are drawn.
struct Neighbours {
    sure: Vec<usize>,
    tied: Vec<usize>,
    places: usize,
}

impl Neighbours {
    fn find(distances: &[f64], candidates: Vec<usize>, k: usize) -> Option<Neighbours> {
        let mut sorted: Vec<f64> = candidates.iter().map(|row| distances[*row]).collect();
        sorted.sort_by(f64::total_cmp);
        let kth = *sorted.get(k - 1)?;
        let (tied, mut sure): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|row| (distances[*row] - kth).abs() <= 1e-9 * kth);
        sure.retain(|row| distances[*row] < kth);
        Some(Neighbours { places: k - sure.len(), sure, tied })
    }

    fn expected_share(&self, counts: impl Fn(usize) -> bool) -> f64 {
        let among = |rows: &[usize]| rows.iter().filter(|row| counts(**row)).count() as f64;
        let drawn = self.places as f64 * among(&self.tied) / self.tied.len() as f64;
        (among(&self.sure) + drawn) / (self.sure.len() + self.places) as f64
    }

    fn chance_of_none(&self, counts: impl Fn(usize) -> bool) -> f64 {
        if self.sure.iter().any(|row| counts(*row)) {
            return 0.0;
        }
        let others = self.tied.iter().filter(|row| !counts(**row)).count();
        (0..self.places).map(|drawn| others.saturating_sub(drawn) as f64 / (self.tied.len() - drawn) as f64).product()
    }
}

/// NaN for a row with too few candidates.
pub fn row_scores(call: &Call, rows: &[Row], seen: &[Observation], keys: &[Key], policy: &Policy) -> Vec<f64> {
    let distances = squared_distances(rows, policy, call.unscaled);
    let parameter = call.parameter.map(|(_, value)| value);
    let favorable = f64::from(!policy.adverse);
    let score = |a: usize| {
        let candidates: Vec<usize> = (0..rows.len()).filter(|b| *b != a || call.include_self).collect();
        if call.name == "lipschitz_consistency" {
            let limit = |b: usize| parameter.unwrap_or(1.0) * distances[a][b].sqrt() + 1e-9;
            let is_smooth = candidates.iter().all(|b| 2.0 * (seen[a].score - seen[*b].score).abs() <= limit(*b));
            return (!candidates.is_empty()).then_some(is_smooth.into());
        }
        let neighbours = Neighbours::find(&distances[a], candidates, parameter.unwrap_or(5.0) as usize)?;
        Some(match call.name {
            "consistency" => neighbours.expected_share(|b| seen[b].prediction == seen[a].prediction),
            _ => neighbours.chance_of_none(|b| keys[b] != keys[a] && seen[b].prediction == favorable),
        })
    };
    (0..rows.len()).map(|row| score(row).unwrap_or(f64::NAN)).collect()
}

pub fn are_indistinct(rows: &[Row], policy: &Policy) -> bool {
    squared_distances(rows, policy, true).iter().flatten().all(|distance| *distance < 1e-20)
}

/// For each row, the chance that none of its neighbours is in another group.
pub fn row_isolation(call: &Call, rows: &[Row], keys: &[Key], policy: &Policy) -> Vec<f64> {
    let (distances, k) =
        (squared_distances(rows, policy, call.unscaled), call.parameter.map_or(5, |(_, k)| k as usize));
    let isolation = |a: usize| {
        let candidates = (0..rows.len()).filter(|b| *b != a || call.include_self).collect();
        Neighbours::find(&distances[a], candidates, k)
            .map_or(f64::NAN, |found| found.chance_of_none(|b| keys[b] != keys[a]))
    };
    (0..rows.len()).map(isolation).collect()
}
