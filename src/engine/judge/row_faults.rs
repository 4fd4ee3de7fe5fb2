//! Rows that a rule needs and cannot use: missing values, and cells that cannot be read.

use super::Run;
use super::label_faults::REPEATED_HEADER;
use super::sheet::Sheet;
use crate::check::Rule;
use crate::check::node::{Dataset, Leaf, Measure, Relative};
use crate::check::row::RowId;
use crate::diagnostic::Diagnostic;
use crate::engine::scan::cause::{Cause, Wanted};
use crate::plan::LeafPlan;
use crate::syntax::ast::Role;
use crate::{syntax, text};

/// Some rows on which an expression is missing.
struct Gap<'a> {
    rows: u64,
    first: u64,
    cause: Option<&'a Cause>,
}

impl<'a> Run<'a> {
    /// Sums up cells in which an expression of these keys is missing: the unreadable ones, then the others.
    /// Cells are numbered in the order of their first rows.
    fn gaps(sheet: &Sheet<'a>, cells: impl Iterator<Item = u32>, keys: &[RowId]) -> [Option<Gap<'a>>; 2] {
        let mut gaps = [None, None];
        for cell in cells {
            let causes = keys.iter().filter_map(|&key| sheet.table.causes.get(&(cell, sheet.place(key) as u32)));
            let (cause, first) = (causes.min_by_key(|cause| !cause.is_unreadable()), sheet.table.first[cell as usize]);
            let gap = gaps[usize::from(!cause.is_some_and(Cause::is_unreadable))].get_or_insert(Gap {
                rows: 0,
                first,
                cause,
            });
            gap.rows = gap.rows.saturating_add(sheet.rows(cell) as u64);
        }
        gaps
    }

    /// The gaps of a formula, in the cells that `is_used` accepts.
    fn formula_gaps(&self, sheet: &Sheet<'a>, formula: RowId, is_used: impl Fn(u32) -> bool) -> [Option<Gap<'a>>; 2] {
        if !sheet.has_gap(formula) {
            return [None, None];
        }
        let (values, keys) = (sheet.formula(formula), self.graph.rows.keys_of(formula).unwrap_or_default());
        Self::gaps(sheet, sheet.cells().filter(|&cell| values[cell as usize].is_nan() && is_used(cell)), &keys)
    }

    fn unreadable(&self, dataset: Dataset, gap: Option<Gap>) -> Option<Diagnostic> {
        let Gap { rows, first, cause: Some(Cause::Unreadable { source, value, wanted }) } = gap? else { return None };
        let source = self.graph.rows.ids().nth(*source)?;
        let (wanted, help) = match wanted {
            Wanted::Number if *value == self.graph.describe(source) => ("a number", REPEATED_HEADER.into()),
            Wanted::Number if text::is_date(value) => ("a number", text::DATE_ADVICE.into()),
            Wanted::Number => {
                ("a number", format!("mend the cell, or declare `missing \"{value}\";` if it marks a missing value"))
            }
            Wanted::Condition => (
                "0, 1, false or true",
                format!("compare it with a value, as in `{} == \"{value}\"`", self.graph.describe(source)),
            ),
            Wanted::Probability => {
                ("a probability from 0 to 1", "rescale it in the role, as in `score points / 100;`".into())
            }
            Wanted::Weight => (
                "a weight that is finite and not negative",
                "mend the weights, or leave those rows out with `where`".into(),
            ),
            Wanted::Frequency => (
                "a whole number that is not negative",
                "a frequency counts rows; use `weight` for a sampling weight".into(),
            ),
        };
        let others =
            if rows > 1 { format!("; {} in all are like it", text::counted(rows, "row")) } else { String::new() };
        let message = format!(
            "`{}` holds `{value}` in {}, where {wanted} is needed{others}",
            self.graph.describe(source),
            self.place(dataset, first)
        );
        Some(Diagnostic::error("bad-value", message).at(self.graph.rows.origin(source)).help(help))
    }

    /// The errors for a value that must be there.
    fn required(
        &self,
        dataset: Dataset,
        [unreadable, missing]: [Option<Gap>; 2],
        value: RowId,
    ) -> impl Iterator<Item = Diagnostic> + use<'a> {
        let missing = missing.map(|Gap { rows, first, cause }| {
            let (rows, first) = (text::counted(rows, "row"), self.place(dataset, first));
            let (message, span, help) = match cause {
                Some(Cause::Empty { column, mark }) => {
                    let column = &self.graph.columns[*column];
                    let role = Role::named(&column.name).and_then(|role| self.graph.roles[role as usize].as_ref());
                    let name = match role {
                        Some(declared) if *declared != column.name => format!("`{}`", column.name),
                        _ => syntax::as_name(&column.name),
                    };
                    let is_declared = |mark: &&String| self.graph.labels.lists_as_missing(&text::match_key(mark));
                    let mend = mark.as_ref().filter(is_declared).map_or("mend the data,".into(), |mark| {
                        format!(
                            "`missing` lists `{mark}`, for every column. If it is a real value, take it off that list;"
                        )
                    });
                    let first = mark.iter().fold(first, |first, mark| format!("{first}, which holds `{mark}`"));
                    (
                        format!("`{}` is missing on {rows} that a rule uses; the first is {first}", column.name),
                        &column.span,
                        format!("{mend} or leave those rows out with `where {name} is not missing`"),
                    )
                }
                _ => {
                    let span = self.graph.rows.origin(value);
                    let message = format!(
                        "`{}` divides by zero or is not finite on {rows} that a rule uses; the first is {first}",
                        syntax::one_line(span.text())
                    );
                    (message, span, "leave those rows out with `where`, or give them a value with `if`".into())
                }
            };
            Diagnostic::error("missing-value", message).at(span).help(help)
        });
        self.unreadable(dataset, unreadable).into_iter().chain(missing)
    }

    /// What there is to say of some `where` conditions, in the cells that `is_used` accepts.
    fn filter_faults(
        &self,
        dataset: Dataset,
        sheet: &Sheet<'a>,
        filters: &[RowId],
        is_used: impl Fn(u32) -> bool,
    ) -> Vec<Diagnostic> {
        let could_pass =
            |cell: u32| is_used(cell) && filters.iter().all(|&filter| sheet.formula(filter)[cell as usize] != 0.0);
        let faults = filters.iter().flat_map(|&filter| {
            let [unreadable, missing] = self.formula_gaps(sheet, filter, could_pass);
            let missing = missing.map(|Gap { rows, first, cause }| {
                let what = if let Some(&Cause::Empty { column, .. }) = cause {
                    format!("`{}`", self.graph.columns[column].name)
                } else {
                    "it".into()
                };
                let message = format!(
                    "`where` dropped {} because {what} is missing; the first is {}",
                    text::counted(rows, "row"),
                    self.place(dataset, first)
                );
                let help = "say what should happen to them with `is missing` or `is not missing`";
                Diagnostic::warning("missing-in-where", message).at(self.graph.rows.origin(filter)).help(help)
            });
            self.unreadable(dataset, unreadable).into_iter().chain(missing)
        });
        faults.collect()
    }

    /// The faults of the policy's `where` and `frequency`.
    pub fn table_faults(&self, dataset: Dataset) -> Vec<Diagnostic> {
        let (sheet, filter) = (&self.sheets[dataset as usize][0], self.graph.filter.as_slice());
        let mut faults = self.filter_faults(dataset, sheet, filter, |_| true);
        if let Some((formula, value)) = self.plan.valid_frequency.zip(self.graph.frequency) {
            faults.extend(self.required(dataset, self.formula_gaps(sheet, formula, sheet.meets(filter)), value));
        }
        faults
    }

    /// The faults among the rows that one leaf uses.
    pub fn leaf_faults(&self, rule: &Rule, leaf: &Leaf, plan: &LeafPlan, sheet: &Sheet<'a>) -> Vec<Diagnostic> {
        if sheet.table.causes.is_empty() && !plan.required.iter().any(|(formula, _)| sheet.has_gap(*formula)) {
            return Vec::new();
        }
        let (dataset, in_population, in_call) = (leaf.dataset, sheet.meets(&rule.filters), sheet.meets(&leaf.filters));
        let mut faults = self.filter_faults(dataset, sheet, &rule.filters, |_| true);
        faults.extend(self.filter_faults(dataset, sheet, &leaf.filters, &in_population));
        // Neighbours and the median come from the whole population, whatever the call's `where`.
        let reads_all =
            matches!(leaf.measure, Measure::Relative(Relative::Neighbours { .. } | Relative::ScoringRate { .. }));
        for &(formula, value) in &plan.required {
            let is_used = |cell: u32| in_population(cell) && (in_call(cell) || reads_all && Some(value) != leaf.weight);
            faults.extend(self.required(dataset, self.formula_gaps(sheet, formula, is_used), value));
        }
        for key in leaf.by.iter().chain(&rule.per).chain(&plan.readable).map(|&key| self.graph.rows.unmarked(key)) {
            let place = sheet.place(key) as u32;
            let causes = sheet.table.causes.iter().filter(|((cell, key), _)| *key == place && in_population(*cell));
            let [unreadable, _] = Self::gaps(sheet, causes.map(|(&(cell, _), _)| cell), &[key]);
            faults.extend(self.unreadable(dataset, unreadable));
        }
        faults
    }

    /// Where a row is, for a message.
    pub fn place(&self, dataset: Dataset, mut position: u64) -> String {
        for file in self.files[dataset as usize] {
            if position < file.rows {
                return format!("row {} of {}", position + 1, file.name);
            }
            position -= file.rows;
        }
        format!("row {}", position + 1)
    }

    pub fn row_faults(&self, dataset: Dataset) -> Vec<Diagnostic> {
        let mut faults = self.table_faults(dataset);
        if let Some(filter) = self.graph.filter.filter(|_| self.kept_rows(dataset) == 0) {
            faults.push(
                Diagnostic::error("no-rows", "the policy's `where` leaves no rows").at(self.graph.rows.origin(filter)),
            );
        }
        for (rule, item, plan) in self.items() {
            let Some(sheet) = self.sheets_of(plan)[dataset as usize] else { continue };
            let leaves = item.leaves_in(&self.graph.nodes, dataset);
            faults.extend(leaves.flat_map(|(id, leaf)| self.leaf_faults(rule, leaf, &self.plan.leaves[&id], sheet)));
        }
        faults
    }
}
