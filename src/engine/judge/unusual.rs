//! The rows that are treated most unlike their neighbours, for a reader who asks to see them.

use indexmap::IndexMap;

use super::Run;
use super::catalog::NO_LABEL;
use super::individual::is_scored;
use super::search::{Ask, Search};
use super::stratum::Population;
use crate::check::Rule;
use crate::check::node::{Leaf, Question};
use crate::check::row::{Kind, RowId};
use crate::engine::scan::table::label_of;
use crate::neighbours::Index;
use crate::outcome::{ShownRow, UnusualRow};
use crate::plan::Kept;
use crate::text::{self, MISSING};

const MOST_NEIGHBOURS: usize = 10;
const MOST_FEATURES: usize = 16;

impl Run<'_> {
    pub fn unusual_rows(
        &self,
        leaf: &Leaf,
        rule: &Rule,
        population: &Population,
        index: &Index,
        search: &Search,
    ) -> Vec<(u64, UnusualRow)> {
        let (sheet, cells) = population.side(leaf.dataset);
        let Some((ask @ Ask::Score(question, outcome, _), ..)) = Ask::of(leaf, rule) else { return Vec::new() };
        let metric = question.metric();
        let k = match question {
            Question::Consistency { k, .. } | Question::Counterfactual { k, .. } => k,
            Question::Lipschitz { .. } => 5,
            // Its neighbours are not the nearest rows, which are what is shown.
            Question::Vote { .. } => return Vec::new(),
        };
        let points: Vec<(u32, usize)> =
            cells.iter().flat_map(|&cell| (0..sheet.kept_len(cell)).map(move |row| (cell, row))).collect();
        let position = |point: usize| sheet.kept(Kept::Position, points[point].0)[points[point].1] as u64;
        let (answers, meets) = (&search.answers[&ask], sheet.meets(&leaf.filters));
        let scored = points.iter().enumerate().filter(|(_, (cell, _))| meets(*cell) && is_scored(&ask, sheet, *cell));
        let mut lowest: Vec<(f64, usize)> = scored
            .filter_map(|(point, &(cell, row))| Some((answers.get(&cell)?[row], point)))
            .filter(|(value, _)| *value < 1.0 - 1e-9)
            .collect();
        lowest.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| position(a.1).cmp(&position(b.1))));

        let show = |point: usize, distance: f64| {
            let (cell, row) = points[point];
            let mut values = IndexMap::new();
            let (name, value) = match self.graph.rows.kind(outcome) {
                Kind::Number => ("score", sheet.kept(Kept::Number(outcome), cell)[row].to_string()),
                Kind::Label => ("prediction", self.label(outcome, sheet.formula(outcome)[cell as usize] as u32)),
                _ => {
                    let words =
                        if metric == "consistency" { ["negative", "positive"] } else { ["unfavorable", "favorable"] };
                    ("prediction", words[usize::from(sheet.formula(outcome)[cell as usize] == 1.0)].to_owned())
                }
            };
            values.insert(name.to_owned(), value);
            for &by in rule.per.iter().chain(leaf.by.iter()) {
                values.insert(
                    rule.names[&by].to_string(),
                    self.label(by, sheet.ranks(self.graph.rows.unmarked(by))[cell as usize]),
                );
            }
            let features = leaf.space().into_iter().flat_map(|space| self.graph.features(space));
            for &feature in
                features.filter(|&&feature| self.feature_width(leaf.dataset, feature) == 1).take(MOST_FEATURES)
            {
                let value = sheet.kept(Kept::Feature(feature), cell)[row];
                let label =
                    label_of(value).map(|code| text::display_label(self.state(leaf.dataset).spellings.text(code)));
                values.insert(
                    self.graph.describe(feature),
                    label.unwrap_or_else(|| if value.is_nan() { MISSING.into() } else { value.to_string() }),
                );
            }
            let is_one_file = self.files[leaf.dataset as usize].len() == 1 && self.states[1].is_none();
            let place = if is_one_file {
                format!("row {}", position(point) + 1)
            } else {
                self.place(leaf.dataset, position(point))
            };
            ShownRow { place, distance, values }
        };
        let explain = |(value, point): (f64, usize)| {
            let neighbours =
                index.nearest(point, k.min(MOST_NEIGHBOURS)).into_iter().map(|(other, distance)| show(other, distance));
            (
                position(point),
                UnusualRow { metric: metric.into(), value, row: show(point, 0.0), neighbours: neighbours.collect() },
            )
        };
        lowest.into_iter().take(self.settings.explain_rows).map(explain).collect()
    }

    fn label(&self, key: RowId, rank: u32) -> String {
        if rank == NO_LABEL {
            MISSING.into()
        } else {
            self.catalog.labels(self.graph.rows.unmarked(key)).shown[rank as usize].to_string()
        }
    }
}
