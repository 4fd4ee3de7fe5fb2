//! Exact statistics of the order of scores.

use super::moments::Sum;
use super::order::{sort, step, value_at};

/// Scores in rising order, with their weights.
pub struct Ladder {
    steps: Vec<i64>,
    /// The weight of the scores before each position. `None` if all weigh 1.
    weight_before: Option<Vec<f64>>,
}

impl Ladder {
    pub fn new(scores: Vec<f64>, weights: Option<Vec<f64>>) -> Ladder {
        let mut steps: Vec<i64> = scores.into_iter().map(step).collect();
        let Some(weights) = weights else {
            sort(&mut steps, |step| *step);
            return Ladder { steps, weight_before: None };
        };
        let mut pairs: Vec<(i64, f64)> = steps.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0).collect();
        sort(&mut pairs, |pair| pair.0);
        let mut sum = Sum::default();
        let running = pairs.iter().map(|(_, weight)| {
            sum.add(*weight);
            sum.value()
        });
        let weight_before = Some([0.0].into_iter().chain(running).collect());
        Ladder { steps: pairs.into_iter().map(|(step, _)| step).collect(), weight_before }
    }

    fn before(&self, position: usize) -> f64 {
        self.weight_before.as_ref().map_or(position as f64, |before| before[position])
    }

    pub fn total(&self) -> f64 {
        self.before(self.steps.len())
    }

    /// The share of the weight that lies below a score, with half of what ties with it.
    pub fn share_below(&self, score: f64) -> f64 {
        let below = self.steps.partition_point(|&other| other < step(score));
        let ties = self.steps[below..].partition_point(|&other| other == step(score));
        (self.before(below) + self.before(below + ties)) / 2.0 / self.total()
    }

    /// The score of a row, counted from 0, if the weights count rows.
    fn nth(&self, rank: f64) -> f64 {
        let position =
            self.weight_before.as_ref().map_or(rank as usize, |before| before.partition_point(|&b| b <= rank) - 1);
        self.steps.get(position).map_or(f64::NAN, |&step| value_at(step))
    }

    /// The median, likewise.
    pub fn median(&self) -> f64 {
        self.nth(((self.total() - 1.0).max(0.0) / 2.0).floor()).midpoint(self.nth((self.total() / 2.0).floor()))
    }

    /// The score so many standard errors of rank from the median, if ties put it over twice as far as that.
    pub fn next_level(&self, errors: f64) -> Option<f64> {
        let (rows, share) = (self.total(), errors / 2.0 / self.total().sqrt());
        let level = self.nth((rows * (0.5 + share)).floor().min(rows - 1.0).max(0.0));
        let is_far = (self.share_below(level) - self.share_below(self.median())).abs() > 2.0 * share.abs();
        (errors != 0.0 && is_far).then_some(level)
    }
}

/// One distinct score of the positives.
struct Threshold {
    step: i64,
    /// The positives with at least this score, and those above it.
    positives: f64,
    above: f64,
    /// The negatives below it, and those with at most it.
    below: f64,
    through: f64,
    /// The positives with this score.
    weight: f64,
}

/// The scores of one group, by truth.
pub struct Ranking {
    pub positives: Ladder,
    pub negatives: Ladder,
}

impl Ranking {
    fn thresholds(&self) -> impl Iterator<Item = Threshold> {
        let (Ranking { positives, negatives }, mut start, mut below) = (self, 0, 0);
        positives.steps.chunk_by(|a, b| a == b).map(move |run| {
            below += negatives.steps[below..].iter().take_while(|&&step| step < run[0]).count();
            let ties = negatives.steps[below..].iter().take_while(|&&step| step == run[0]).count();
            let (before, lower) = (positives.before(start), negatives.before(below));
            start += run.len();
            let (after, through) = (positives.before(start), negatives.before(below + ties));
            Threshold {
                step: run[0],
                positives: positives.total() - before,
                above: positives.total() - after,
                below: lower,
                through,
                weight: after - before,
            }
        })
    }

    /// The weight of all that scores at least a threshold, or if `strict` above it, and the share of that which is
    /// positive. The curve of precision starts at 1.
    fn precision(&self, at: &Threshold, strict: bool) -> (f64, f64) {
        let (positives, negatives) = if strict {
            (at.above, self.negatives.total() - at.through)
        } else {
            (at.positives, self.negatives.total() - at.below)
        };
        (positives + negatives, if positives + negatives > 0.0 { positives / (positives + negatives) } else { 1.0 })
    }

    pub fn roc_auc(&self) -> f64 {
        // A product of two weights may leave the range of a float. Dividing by a power of two loses no digit.
        let unit = self.positives.total().log2().floor().exp2();
        Sum::of(self.thresholds().map(|at| at.weight / unit * at.below.midpoint(at.through)))
            / (self.positives.total() / unit)
            / self.negatives.total()
    }

    pub fn average_precision(&self, strict: bool) -> f64 {
        Sum::of(self.thresholds().map(|at| at.weight * self.precision(&at, strict).1)) / self.positives.total()
    }

    /// For a row's truth and score: how much more weight on it moves the AUC, times the weight of its class.
    pub fn roc_auc_influence(&self, auc: f64) -> impl Fn(bool, f64) -> f64 {
        move |positive, score| {
            if positive {
                self.negatives.share_below(score) - auc
            } else {
                1.0 - self.positives.share_below(score) - auc
            }
        }
    }

    /// Likewise for average precision, times the weight of the positives.
    pub fn average_precision_influence(&self, average: f64, strict: bool) -> impl Fn(bool, f64) -> f64 + use<> {
        let (mut raised, mut lowered) = (0.0, 0.0);
        let effects: Vec<(i64, [f64; 2])> = self
            .thresholds()
            .map(|at| {
                let ((selected, precision), raised_below) = (self.precision(&at, strict), raised);
                if selected > 0.0 {
                    raised += at.weight * (1.0 - precision) / selected;
                    lowered -= at.weight * precision / selected;
                }
                (at.step, [lowered, precision - average + if strict { raised_below } else { raised }])
            })
            .collect();
        move |positive, score| {
            let reached = effects.partition_point(|(at, _)| *at + i64::from(strict && !positive) <= step(score));
            reached.checked_sub(1).map_or(0.0, |last| effects[last].1[usize::from(positive)])
        }
    }
}

#[test]
fn only_a_large_block_of_ties_near_the_median_is_a_next_level() {
    let levels = |counts: &[f64]| {
        let ladder = Ladder::new((0..counts.len() as u32).map(f64::from).collect(), Some(counts.to_vec()));
        [-2.0, 2.0].map(|errors| ladder.next_level(errors))
    };
    // The median's rank among 10,000 rows has a standard error of 50.
    assert_eq!(levels(&[4901.0, 5099.0]), [Some(0.0), None]);
    assert_eq!(levels(&[5099.0, 4901.0]), [None, Some(1.0)]);
    assert_eq!([levels(&[4890.0, 5110.0]), levels(&[5110.0, 4890.0]), levels(&[10.0; 1000])], [[None; 2]; 3]);
}
