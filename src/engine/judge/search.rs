//! Searches each population for neighbours once, for all the metrics that ask about it.

use std::collections::{HashMap, HashSet};

use arrow_buffer::ScalarBuffer;
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::Run;
use super::sheet::Sheet;
use super::stratum::Population;
use crate::check::Rule;
use crate::check::bounds::Real;
use crate::check::node::{Dataset, Grouping, Leaf, Measure, NodeId, Question, Relative, Space};
use crate::check::row::RowId;
use crate::diagnostic::Diagnostic;
use crate::neighbours::{Index, NO_VOTE, Query};
use crate::outcome::{Feature, Treatment, UnusualRow};
use crate::plan::Kept;
use crate::syntax::ast::Level;
use crate::text;

/// Something to find out about each row.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Ask {
    Score(Question, RowId, Grouping),
    /// The chance that none of its neighbours is in another group.
    Isolation {
        k: usize,
        include_self: bool,
        by: Grouping,
    },
    /// Whether it is too far from all others to break the Lipschitz condition with this constant.
    Remote(Real),
    /// How many rows it is a neighbour of, over k.
    Reach {
        k: usize,
        include_self: bool,
    },
}

impl Ask {
    /// What a leaf asks: its score, and its isolation and reach where those apply.
    pub fn of(leaf: &Leaf, rule: &Rule) -> Option<(Ask, Option<Ask>, Option<Ask>)> {
        let Measure::Relative(Relative::Neighbours { outcome, question, .. }) = leaf.measure else { return None };
        let reach = |k, include_self| rule.confidence.map(|_| Ask::Reach { k, include_self });
        let score = |by: Grouping| Ask::Score(question, outcome, by);
        Some(match question {
            Question::Consistency { k, include_self } => (score(Grouping::default()), None, reach(k, include_self)),
            Question::Counterfactual { k, include_self } => (
                score(leaf.by.clone()),
                Some(Ask::Isolation { k, include_self, by: leaf.by.clone() }),
                reach(k, include_self),
            ),
            Question::Lipschitz { .. } | Question::Vote { .. } => (score(Grouping::default()), None, None),
        })
    }

    /// For a gate, the least that a row's score could be, where that may be more than 0.
    pub fn floor(&self, rule: &Rule) -> Option<Ask> {
        let Ask::Score(Question::Lipschitz { constant }, ..) = *self else { return None };
        (rule.level != Level::Report).then_some(Ask::Remote(constant))
    }
}

/// What tells one search from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SearchKey {
    dataset: Dataset,
    table: usize,
    filters: Vec<RowId>,
    per: Vec<RowId>,
    space: Space,
}

impl SearchKey {
    pub fn new(rule: &Rule, leaf: &Leaf, sheet: &Sheet) -> Option<SearchKey> {
        let (filters, per, space) = (rule.filters.clone(), rule.per.clone(), leaf.space()?.clone());
        Some(SearchKey { dataset: leaf.dataset, table: sheet.index, filters, per, space })
    }
}

#[derive(Default)]
pub struct Search {
    /// For each ask, by cell and then by row. A cell has none where there are too few rows.
    pub answers: HashMap<Ask, HashMap<u32, ScalarBuffer<f64>>>,
    pub features: Vec<Feature>,
    /// The first cell of each stratum in which no feature tells rows apart.
    pub indistinct: HashSet<u32>,
    /// For each leaf, with the position of each row.
    pub unusual: HashMap<NodeId, Vec<(u64, UnusualRow)>>,
    pub diagnostics: Vec<Diagnostic>,
}

struct Job<'a> {
    populations: Vec<Population<'a>>,
    is_gate: bool,
    asks: IndexSet<Ask>,
    leaves: IndexMap<NodeId, (&'a Leaf, &'a Rule)>,
}

impl<'a> Run<'a> {
    pub fn search_all(&'a self) -> IndexMap<SearchKey, Search> {
        let mut jobs: IndexMap<SearchKey, Job> = IndexMap::new();
        for (rule, item, plan) in self.items() {
            for (id, leaf) in item.leaves(&self.graph.nodes) {
                let sheet = self.sheets_of(plan)[leaf.dataset as usize];
                let (Some(key), Some((score, isolation, reach))) =
                    (sheet.and_then(|s| SearchKey::new(rule, leaf, s)), Ask::of(leaf, rule))
                else {
                    continue;
                };
                let job = jobs.entry(key).or_insert_with(|| Job {
                    populations: self.populations(rule, plan),
                    is_gate: false,
                    asks: IndexSet::new(),
                    leaves: IndexMap::new(),
                });
                job.asks.extend([score.floor(rule), Some(score), isolation, reach].into_iter().flatten());
                job.leaves.insert(id, (leaf, rule));
                job.is_gate |= rule.level != Level::Report;
            }
        }
        let size = |key: &SearchKey, population: &Population| {
            let (sheet, cells) = population.side(key.dataset);
            cells.iter().map(|&cell| sheet.kept_len(cell)).sum::<usize>() as f64
        };
        let work: f64 =
            jobs.iter().flat_map(|(key, job)| job.populations.iter().map(|population| size(key, population))).sum();
        let search = |(key, job): (SearchKey, Job)| {
            let strata: Vec<Search> = job
                .populations
                .par_iter()
                .map(|population| self.search(&key, &job, population, size(&key, population) / work))
                .collect();
            (key, strata.into_iter().reduce(Search::merge).unwrap_or_default())
        };
        jobs.into_iter().map(search).collect()
    }

    /// Searches one stratum, which is this share of all the work.
    fn search(&self, key: &SearchKey, job: &Job, population: &Population, share: f64) -> Search {
        let (sheet, cells) = population.side(key.dataset);
        let described = self.points(key.dataset, sheet, cells, &key.space, job.is_gate);
        let mut search =
            Search { features: described.features, diagnostics: described.diagnostics, ..Search::default() };
        if cells.is_empty() || search.diagnostics.iter().any(Diagnostic::is_error) {
            return search;
        }
        search
            .indistinct
            .extend(search.features.iter().all(|feature| feature.treatment == Treatment::Constant).then_some(cells[0]));
        let sizes: Vec<usize> = cells.iter().map(|&cell| sheet.kept_len(cell)).collect();
        let outcomes =
            |outcome: RowId| Vec::from_iter(cells.iter().map(|&cell| sheet.formula(outcome)[cell as usize] as u32));
        let groups = |by: &Grouping| population.groups(self, by).partition.parts[key.dataset as usize].clone();
        let inputs: Vec<(Vec<u32>, Vec<bool>, Vec<f64>)> = job
            .asks
            .iter()
            .map(|ask| match ask {
                Ask::Score(Question::Consistency { .. }, outcome, _) => (outcomes(*outcome), Vec::new(), Vec::new()),
                Ask::Score(Question::Counterfactual { .. }, outcome, by) => {
                    (groups(by), outcomes(*outcome).iter().map(|&x| x == 1).collect(), Vec::new())
                }
                Ask::Score(Question::Lipschitz { .. }, score, _) => {
                    (Vec::new(), Vec::new(), sheet.kept_of_all(Kept::Number(*score), cells))
                }
                Ask::Score(Question::Vote { voters, .. }, outcome, _) => {
                    let ballot = |(votes, outcome)| if votes == 1 { outcome } else { NO_VOTE };
                    (
                        outcomes(*voters).into_iter().zip(outcomes(*outcome)).map(ballot).collect(),
                        Vec::new(),
                        Vec::new(),
                    )
                }
                Ask::Isolation { by, .. } => (groups(by), vec![true; cells.len()], Vec::new()),
                Ask::Reach { .. } | Ask::Remote(_) => Default::default(),
            })
            .collect();
        let queries = job.asks.iter().zip(&inputs).map(|(ask, (labels, marked, scores))| match *ask {
            Ask::Score(Question::Consistency { k, include_self }, ..) => Query::Agreement { k, include_self, labels },
            Ask::Score(Question::Counterfactual { k, include_self }, ..) | Ask::Isolation { k, include_self, .. } => {
                Query::NoRival { k, include_self, groups: labels, marked }
            }
            Ask::Score(Question::Lipschitz { constant }, ..) => Query::Lipschitz { constant: constant.0, scores },
            Ask::Score(Question::Vote { k, .. }, ..) => Query::Vote { k, ballots: labels },
            Ask::Remote(constant) => Query::Remote { constant: constant.0 },
            Ask::Reach { k, include_self } => Query::Reach { k, include_self },
        });

        let index = Index::new(described.points);
        let progress = |done: f64| self.settings.advance("finding neighbours", done * share);
        for (ask, scores) in job.asks.iter().zip(index.scores(&sizes, &queries.collect::<Vec<_>>(), &progress)) {
            let by_cell = scores.map(|scores| {
                let (scores, mut end) = (ScalarBuffer::from(scores), 0);
                let of_cell = |(&cell, &size): (&u32, &usize)| {
                    end += size;
                    (cell, scores.slice(end - size, size))
                };
                cells.iter().zip(&sizes).map(of_cell).collect()
            });
            search.answers.insert(ask.clone(), by_cell.unwrap_or_default());
        }
        for (&id, &(leaf, rule)) in job.leaves.iter().filter(|_| self.settings.explain_rows > 0) {
            search.unusual.insert(id, self.unusual_rows(leaf, rule, population, &index, &search));
        }
        search
    }
}

impl Search {
    /// What was wrong with the features, and what was done about missing numbers.
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        let filled = self.features.iter().filter(|feature| {
            feature.missing > 0 && matches!(feature.treatment, Treatment::Scaled | Treatment::Unscaled)
        });
        let note = |feature: &Feature| {
            Diagnostic::note(
                "filled-feature",
                format!(
                    "the feature `{}` had {} set to its mean",
                    feature.name,
                    text::counted(feature.missing, "missing value")
                ),
            )
        };
        self.diagnostics.iter().cloned().chain(filled.map(note))
    }

    fn merge(mut self, other: Search) -> Search {
        other.answers.into_iter().for_each(|(ask, cells)| self.answers.entry(ask).or_default().extend(cells));
        other.unusual.into_iter().for_each(|(leaf, rows)| self.unusual.entry(leaf).or_default().extend(rows));
        self.diagnostics.extend(other.diagnostics);
        self.indistinct.extend(other.indistinct);
        for (place, feature) in other.features.into_iter().enumerate() {
            // Every stratum lists the same features in the same order, so the search starts where it mostly ends.
            match self
                .features
                .iter_mut()
                .skip(place)
                .find(|own| own.name == feature.name && own.treatment == feature.treatment)
            {
                Some(own) => own.missing += feature.missing,
                None => self.features.push(feature),
            }
        }
        self
    }
}
