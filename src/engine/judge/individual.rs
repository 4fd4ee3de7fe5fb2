//! The leaves of individual fairness, from each row's answer in the search.

use super::leaves::{Measured, Selection, mean_of_scores};
use super::search::{Ask, Search, SearchKey};
use super::sheet::Sheet;
use super::stratum::{Reason, Stratum};
use super::vacuity::Vacuity;
use crate::check::node::{Leaf, NodeId, Question};

/// Whether a cell's rows count towards a score. A counterfactual is about those with the unfavorable outcome, and a
/// vote about those that have none.
pub fn is_scored(ask: &Ask, sheet: &Sheet, cell: u32) -> bool {
    match *ask {
        Ask::Score(Question::Counterfactual { .. }, exempt, _)
        | Ask::Score(Question::Vote { voters: exempt, .. }, ..) => sheet.formula(exempt)[cell as usize] != 1.0,
        _ => true,
    }
}

impl Stratum<'_> {
    pub fn search_of(&self, leaf: &Leaf) -> Option<&Search> {
        self.run.searches.get()?.get(&SearchKey::new(self.rule, leaf, self.population.side(leaf.dataset).0)?)
    }

    pub fn individual(
        &self,
        id: NodeId,
        leaf: &Leaf,
        selection: &Selection,
        measured: &mut Measured,
    ) -> Vec<Result<f64, Reason>> {
        let ((sheet, population), groups) = (self.population.side(leaf.dataset), self.groups(id));
        let all = |reason: Reason| vec![Err(reason); groups.partition.len];
        let (Some(search), Some((ask, isolation, reach))) = (self.search_of(leaf), Ask::of(leaf, self.rule)) else {
            return all(Reason::NoRows);
        };
        let is_real = |&group: &usize| {
            groups.rows[leaf.dataset as usize][group] > 0.0 && !groups.partition.has_missing_label(group)
        };
        if isolation.is_some() && (0..groups.partition.len).filter(is_real).nth(1).is_none() {
            return all(Reason::FewGroups);
        }
        if !population
            .first()
            .is_some_and(|cell| search.answers.get(&ask).is_some_and(|answers| answers.contains_key(cell)))
        {
            return all(Reason::FewNeighbours);
        }
        measured.vacuity = search.indistinct.contains(&population[0]).then_some(Vacuity::Features);
        let answers = |ask: &Ask| {
            let answers = &search.answers[ask];
            move |cell: u32| answers[&cell].iter().copied()
        };
        let unweighted = Leaf { weight: None, ..leaf.clone() };
        let mean_square = |ask: &Ask, cells: &[u32], of: &(dyn Fn(f64) -> f64 + Sync)| {
            let reach = answers(ask);
            mean_of_scores(sheet, &unweighted, cells, |cell| reach(cell).map(|reach| of(reach).powi(2)), None).ok()
        };
        // A row counts again in each row that it is a neighbour of, so scores vary together.
        let variance_factor = match (&ask, &reach) {
            (&Ask::Score(Question::Vote { k, .. }, ..), _) => {
                let (asked, voters): (Vec<u32>, Vec<u32>) =
                    population.iter().partition(|&&cell| is_scored(&ask, sheet, cell));
                let rows = |cells: &[u32]| cells.iter().map(|&cell| sheet.rows(cell)).sum::<f64>();
                mean_square(&ask, &voters, &|reach| reach)
                    .map(|square| 1.0 + k as f64 * square * rows(&voters) / rows(&asked))
            }
            (&Ask::Score(Question::Counterfactual { k, .. }, ..), Some(reach)) => {
                mean_square(reach, population, &|reach| 1.0 + reach * (k as f64).sqrt())
            }
            (_, reach) => reach.as_ref().and_then(|reach| mean_square(reach, population, &|reach| 1.0 + reach)),
        };
        let inflation = variance_factor.map_or(2.0, f64::sqrt);
        let mut values = Vec::new();
        for (group, cells) in selection.groups().enumerate() {
            let scored: Vec<u32> = cells.iter().copied().filter(|&cell| is_scored(&ask, sheet, cell)).collect();
            measured.support[group] = scored.iter().map(|&cell| sheet.rows(cell)).sum();
            let isolated = isolation
                .as_ref()
                .and_then(|isolation| mean_of_scores(sheet, leaf, cells, answers(isolation), None).ok());
            measured.mixing.push(isolated.map(|isolated| 1.0 - isolated));
            let floor = |floor| mean_of_scores(sheet, leaf, cells, answers(&floor), None).unwrap_or(1.0);
            measured.floors.extend(ask.floor(self.rule).map(floor));
            let value = mean_of_scores(
                sheet,
                leaf,
                &scored,
                answers(&ask),
                measured.influence.as_mut().map(|influence| (influence, inflation)),
            );
            values.push(value.map_err(|reason| {
                if isolation.is_some() && scored.len() < cells.len() { Reason::AllFavored } else { reason }
            }));
        }
        values
    }
}
