//! Every score straight from its definition, sharing nothing with the search.

use super::super::{NO_VOTE, Points, Query};

pub struct BruteForce {
    copies: Vec<f64>,
    pub squared: Vec<Vec<f64>>,
}

impl BruteForce {
    /// The numbers must be small enough to sum and square directly.
    pub fn new(points: &Points) -> BruteForce {
        let rows = points.rows;
        let copies: Vec<f64> = (0..rows).map(|row| points.frequencies.as_ref().map_or(1, |f| f[row]) as f64).collect();
        let mut squared = vec![vec![0.0; rows]; rows];
        let mut add = |term: &dyn Fn(usize, usize) -> f64| {
            (0..rows).for_each(|a| (0..rows).for_each(|b| squared[a][b] += term(a, b)));
        };
        for column in &points.numbers {
            let present: Vec<usize> = (0..rows).filter(|&row| !column[row].is_nan()).collect();
            let average = |of: &dyn Fn(f64) -> f64| {
                present.iter().map(|&row| of(column[row]) * copies[row]).sum::<f64>()
                    / present.iter().map(|&row| copies[row]).sum::<f64>()
            };
            let mean = average(&|value| value);
            let variance = average(&|value| (value - mean).powi(2));
            let value = |row: usize| if column[row].is_nan() { mean } else { column[row] };
            if present.iter().any(|&row| column[row] != column[present[0]]) {
                add(&|a, b| (value(a) - value(b)).powi(2) / if points.standardise { variance } else { 1.0 });
            }
        }
        for column in &points.categories {
            add(&|a, b| if column[a] == column[b] { 0.0 } else { 2.0 });
        }
        BruteForce { copies, squared }
    }

    pub fn scores(&self, query: &Query) -> Option<Vec<f64>> {
        let rows = || 0..self.copies.len();
        let total: f64 = self.copies.iter().sum();
        let draws = |k: usize, include_self: bool| {
            let defined = total - f64::from(u8::from(!include_self)) >= k as f64;
            defined.then(|| rows().map(|row| self.draw(row, k, include_self)).collect::<Vec<_>>())
        };
        Some(match *query {
            Query::Agreement { k, include_self, labels } => {
                let draws = draws(k, include_self)?;
                let alike = |a: usize| rows().filter(move |&b| labels[a] == labels[b]);
                rows().map(|a| alike(a).map(|b| draws[a].expected(b)).sum::<f64>() / k as f64).collect()
            }
            Query::NoRival { k, include_self, groups, marked } => {
                let draws = draws(k, include_self)?;
                rows().map(|a| draws[a].chance_of_none(|b| marked[b] && groups[a] != groups[b])).collect()
            }
            Query::Reach { k, include_self } => {
                let draws = draws(k, include_self)?;
                let chosen = |b| rows().map(|a| self.copies[a] * draws[a].expected(b)).sum::<f64>();
                rows().map(|b| chosen(b) / self.copies[b] / k as f64).collect()
            }
            Query::Lipschitz { constant, scores } if total > 1.0 => {
                let holds = |a: usize, b: usize| {
                    2.0 * (scores[a] - scores[b]).abs() <= constant * self.squared[a][b].sqrt() + 1e-9
                };
                rows().map(|a| f64::from(rows().all(|b| holds(a, b)))).collect()
            }
            Query::Remote { constant } if total > 1.0 => {
                let is_far = |a: usize, b: usize| 2.0 <= constant * self.squared[a][b].sqrt() + 1e-9;
                rows().map(|a| f64::from(self.copies[a] == 1.0 && rows().all(|b| a == b || is_far(a, b)))).collect()
            }
            Query::Lipschitz { .. } | Query::Remote { .. } => return None,
            Query::Vote { k, ballots } => {
                let of = |votes: bool| -> Vec<f64> {
                    rows().map(|row| if (ballots[row] != NO_VOTE) == votes { self.copies[row] } else { 0.0 }).collect()
                };
                let (voters, askers) = (of(true), of(false));
                (voters.iter().sum::<f64>() >= k as f64).then_some(())?;
                let draws: Vec<Draw> = rows().map(|row| self.draw_from(&voters, row, k)).collect();
                let reach =
                    |b: usize| rows().map(|a| askers[a] * draws[a].expected(b)).sum::<f64>() / voters[b] / k as f64;
                rows()
                    .map(|row| {
                        if ballots[row] == NO_VOTE {
                            draws[row].chance_of_most(k, |b| ballots[b] == 1)
                        } else {
                            reach(row)
                        }
                    })
                    .collect()
            }
        })
    }

    fn draw(&self, row: usize, k: usize, include_self: bool) -> Draw {
        let mut candidates = self.copies.clone();
        candidates[row] -= f64::from(u8::from(!include_self));
        self.draw_from(&candidates, row, k)
    }

    fn draw_from(&self, candidates: &[f64], row: usize, k: usize) -> Draw {
        let squared = &self.squared[row];
        let mut order: Vec<usize> = (0..squared.len()).collect();
        order.sort_by(|&a, &b| squared[a].total_cmp(&squared[b]));
        let (mut passed, mut edge) = (0.0, 0.0);
        for other in order {
            if passed < k as f64 {
                (passed, edge) = (passed + candidates[other], squared[other]);
            }
        }
        let is_tied = |d: f64| (d - edge).abs() <= 1e-9 * edge;
        let those = |wanted: &dyn Fn(f64) -> bool| -> Vec<f64> {
            squared.iter().zip(candidates).map(|(&d, &copies)| if wanted(d) { copies } else { 0.0 }).collect()
        };
        let (certain, tied) = (those(&|d| d < edge && !is_tied(d)), those(&is_tied));
        Draw { open: k as f64 - certain.iter().sum::<f64>(), pool: tied.iter().sum(), certain, tied }
    }
}

/// One row's neighbours: the copies of each row that are `certain`, and `open` more from the `pool` that are `tied`.
struct Draw {
    certain: Vec<f64>,
    tied: Vec<f64>,
    open: f64,
    pool: f64,
}

impl Draw {
    fn expected(&self, row: usize) -> f64 {
        self.certain[row] + self.tied[row] * self.open / self.pool
    }

    /// Draws one at a time, keeping the chance of each number of yes so far.
    fn chance_of_most(&self, k: usize, is_yes: impl Fn(usize) -> bool) -> f64 {
        let yes = |copies: &[f64]| (0..copies.len()).filter(|&row| is_yes(row)).map(|row| copies[row]).sum::<f64>();
        let (certain, tied, mut chances) = (yes(&self.certain), yes(&self.tied), vec![1.0]);
        for drawn in 0..self.open as usize {
            let mut next = vec![0.0; drawn + 2];
            for (count, chance) in chances.iter().enumerate() {
                let another = (tied - count as f64) / (self.pool - drawn as f64);
                next[count] += chance * (1.0 - another);
                next[count + 1] += chance * another;
            }
            chances = next;
        }
        let margin = |count: usize| 2.0 * (certain + count as f64) - k as f64;
        chances.iter().enumerate().map(|(count, chance)| chance * (margin(count).clamp(-1.0, 1.0) + 1.0) / 2.0).sum()
    }

    fn chance_of_none(&self, is_rival: impl Fn(usize) -> bool) -> f64 {
        let rivals =
            |copies: &[f64]| (0..copies.len()).filter(|&row| is_rival(row)).map(|row| copies[row]).sum::<f64>();
        if rivals(&self.certain) > 0.0 {
            return 0.0;
        }
        let harmless = self.pool - rivals(&self.tied);
        (0..self.open as u32).map(f64::from).map(|drawn| (harmless - drawn).max(0.0) / (self.pool - drawn)).product()
    }
}
