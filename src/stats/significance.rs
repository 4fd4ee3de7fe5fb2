//! Tests of whether rates differ by more than chance.

use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

use super::moments::Sum;

/// So many hits in so many rows.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub hits: f64,
    pub rows: f64,
}

impl Rate {
    pub fn value(self) -> f64 {
        self.hits / self.rows
    }
}

/// The pooled two-sample z statistic.
pub fn z_score(group: Rate, reference: Rate) -> f64 {
    let pooled = (group.hits + reference.hits) / (group.rows + reference.rows);
    (group.value() - reference.value()) / (pooled * (1.0 - pooled) * (1.0 / group.rows + 1.0 / reference.rows)).sqrt()
}

/// The two-sided p-value of Fisher's exact test: the chance of a table no likelier than this one.
pub fn fisher_p(group: Rate, reference: Rate) -> f64 {
    let (hits, all) = (group.hits + reference.hits, group.rows + reference.rows);
    let mode = ((group.rows + 1.0) * (hits + 1.0) / (all + 2.0))
        .floor()
        .clamp((hits - reference.rows).max(0.0), hits.min(group.rows));
    // Chances relative to the mode's, by their ratios, which stays exact where factorials would not.
    let rise = move |x: f64| (group.rows - x) * (hits - x) / ((x + 1.0) * (reference.rows - hits + x + 1.0));
    let outwards = |step: f64| {
        std::iter::successors(Some((mode, 1.0)), move |&(x, chance): &(f64, f64)| {
            let next = if step > 0.0 { chance * rise(x) } else { chance / rise(x - 1.0) };
            (next > f64::MIN_POSITIVE && next.is_finite()).then_some((x + step, next))
        })
    };
    let Some((_, observed)) = outwards((group.hits - mode).signum()).find(|&(x, _)| x == group.hits) else {
        return 0.0;
    };
    let matters = |&(_, chance): &(f64, f64)| chance > observed * 1e-20;
    let (mut total, mut as_rare) = (0.0, 0.0);
    for (_, chance) in outwards(1.0).take_while(matters).chain(outwards(-1.0).skip(1).take_while(matters)) {
        total += chance;
        as_rare += if chance <= observed * (1.0 + 1e-9) { chance } else { 0.0 };
    }
    as_rare / total
}

/// The p-value of Pearson's test that all groups have one rate.
pub fn chi_square_p(groups: &[Rate]) -> f64 {
    let pooled =
        groups.iter().map(|group| group.hits).sum::<f64>() / groups.iter().map(|group| group.rows).sum::<f64>();
    let statistic = groups.iter().map(|group| group.rows * (group.value() - pooled).powi(2)).sum::<f64>()
        / (pooled * (1.0 - pooled));
    if statistic == 0.0 {
        1.0
    } else {
        checked_gamma_ur((groups.len() - 1) as f64 / 2.0, statistic / 2.0).unwrap_or(f64::NAN)
    }
}

/// The two-sided p-value of a t-test on rows of 0 and 1: Student's if the variance is pooled, and else Welch's.
pub fn t_test_p(group: Rate, reference: Rate, is_pooled: bool) -> f64 {
    let ([a, b], [m, n]) =
        ([group, reference].map(|rate| rate.hits * (1.0 - rate.value())), [group.rows, reference.rows]);
    let (variance, freedom) = if is_pooled {
        ((a + b) / (m + n - 2.0) * (1.0 / m + 1.0 / n), m + n - 2.0)
    } else {
        let (a, b) = (a / (m - 1.0) / m, b / (n - 1.0) / n);
        (a + b, (a + b).powi(2) / (a * a / (m - 1.0) + b * b / (n - 1.0)))
    };
    let squared = (group.value() - reference.value()).powi(2) / variance;
    if !(squared.is_finite() && freedom.is_finite()) {
        return f64::NAN;
    }
    checked_beta_reg(freedom / 2.0, 0.5, freedom / (freedom + squared)).unwrap_or(f64::NAN)
}

/// The log-likelihood that is gained by multiplying all odds by the best factor. `rows` gives each probability with its
/// frequency, and `hits` of them came true.
pub fn bias_score<R: Iterator<Item = (f64, f64)>>(hits: f64, rows: impl Fn() -> R) -> f64 {
    let mut log_factor = 0f64;
    // Newton's method, in steps short enough not to overshoot. It runs on without end only if the gain does.
    for _ in 0..200 {
        let (factor, mut expected, mut variance) = (log_factor.exp(), Sum::default(), 0.0);
        for (chance, times) in rows() {
            let moved = factor * chance / (1.0 - chance + factor * chance);
            expected.add(times * moved);
            variance += times * moved * (1.0 - moved);
        }
        let excess = hits - expected.value();
        let step = (excess / variance).clamp(-1.0, 1.0);
        if excess == 0.0 || excess * step <= 1e-13 + 1e-15 * hits {
            let losses = rows().map(|(chance, times)| times * (1.0 - chance + factor * chance).ln());
            return (hits * log_factor - Sum::of(losses)).max(0.0);
        }
        log_factor += step;
    }
    f64::INFINITY
}
