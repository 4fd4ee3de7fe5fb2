//! How much a feature gives away of a protected column.

use super::conditions::Binned;
use super::{Factor, Grouping, MOST_GROUPS};

pub struct Association {
    /// Cramér's V with Bergsma's correction for chance: 0 for none, and 1 if one determines the other.
    pub strength: f64,
    /// The share of rows whose group is guessed right from the feature, and without it.
    pub guessed: f64,
    pub guessed_without: f64,
}

pub fn association(feature: &Binned, grouping: &Grouping, frequencies: &Factor) -> Association {
    let mut table = grouping.counts(feature.bins, &feature.of_row, frequencies);
    table.retain(|line| line.iter().any(|&count| count > 0.0));
    let groups: Vec<f64> = (0..MOST_GROUPS).map(|group| table.iter().map(|line| line[group]).sum()).collect();
    let (all, largest) = (groups.iter().sum::<f64>(), |counts: &[f64]| counts.iter().copied().fold(0.0, f64::max));
    let part = |line: &[f64; MOST_GROUPS]| {
        let cells = line.iter().zip(&groups).filter(|(_, group)| **group > 0.0);
        cells.map(|(count, group)| count * count / group).sum::<f64>() / line.iter().sum::<f64>()
    };
    let freedom = [table.len(), groups.iter().filter(|&&rows| rows > 0.0).count()].map(|levels| levels as f64 - 1.0);
    let phi_squared = table.iter().map(part).sum::<f64>() - 1.0 - freedom[0] * freedom[1] / (all - 1.0);
    let [a, b] = freedom.map(|freedom| freedom - freedom * freedom / (all - 1.0));
    Association {
        strength: Some((phi_squared / a.min(b)).sqrt())
            .filter(|strength| strength.is_finite())
            .map_or(0.0, |strength| strength.min(1.0)),
        guessed: table.iter().map(|line| largest(line)).sum::<f64>() / all,
        guessed_without: largest(&groups) / all,
    }
}
