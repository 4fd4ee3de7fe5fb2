//! A population's kept rows as points, with each feature made a number or a category.

use super::Run;
use super::sheet::Sheet;
use crate::check::node::{Dataset, Space};
use crate::check::row::{Kind, Row, RowId};
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::scan::arrays::is_missing_number;
use crate::engine::scan::series::{Series, columns_of};
use crate::engine::scan::{Spellings, State};
use crate::neighbours::Points;
use crate::outcome::{Feature, Treatment};
use crate::plan::Kept;
use crate::text;

/// A feature with more rows than this, all different, looks like an identifier.
const FEW_ROWS: usize = 20;

pub struct Described {
    pub points: Points,
    pub features: Vec<Feature>,
    pub diagnostics: Vec<Diagnostic>,
}

/// How a feature came to be one.
struct Usage {
    is_default: bool,
    is_gate: bool,
    /// Whether it is a column as stored, so that its cells say if it is a number.
    is_column: bool,
}

impl Run<'_> {
    pub fn state(&self, dataset: Dataset) -> &State {
        self.states[dataset as usize].expect("each data set that a rule reads has been scanned")
    }

    /// How many values a feature has on each row.
    pub fn feature_width(&self, dataset: Dataset, feature: RowId) -> usize {
        let Row::Column(column) = self.graph.rows[feature] else { return 1 };
        self.state(dataset).widths.get(&column).copied().unwrap_or(1)
    }

    pub fn points(&self, dataset: Dataset, sheet: &Sheet, cells: &[u32], space: &Space, is_gate: bool) -> Described {
        let column = |kept: Kept| sheet.kept_of_all(kept, cells);
        let rows = cells.iter().map(|&cell| sheet.kept_len(cell)).sum();
        let frequencies = self
            .graph
            .frequency
            .map(|id| column(Kept::Number(id)).into_iter().map(|times| times.max(1.0) as u64).collect());
        let points =
            Points { rows, numbers: Vec::new(), categories: Vec::new(), frequencies, standardise: space.standardise };
        let mut described = Described { points, features: Vec::new(), diagnostics: Vec::new() };
        for &feature in self.graph.features(space) {
            let (values, width) = (column(Kept::Feature(feature)), self.feature_width(dataset, feature));
            let (name, origin) = (self.graph.describe(feature), self.graph.rows.origin(feature));
            let usage = Usage {
                is_default: space.features.is_none(),
                is_gate,
                is_column: self.graph.rows.kind(feature) == Kind::Cell,
            };
            let found = described.add(name.clone(), values, width, &self.state(dataset).spellings, usage);
            described.diagnostics.extend(found.map(|diagnostic| diagnostic.at(origin)));
        }
        described
    }
}

/// Whether text is a number as a spreadsheet shows it: `$768`, `(601)`, `−601`.
fn is_dressed_number(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| c.is_whitespace() || "$€£¥()−-".contains(c));
    bare != text.trim() && bare.replace(',', "").parse::<f64>().is_ok()
}

impl Described {
    fn add(
        &mut self,
        name: String,
        values: Vec<f64>,
        width: usize,
        spellings: &Spellings,
        Usage { is_default, is_gate, is_column }: Usage,
    ) -> Option<Diagnostic> {
        let points = &mut self.points;
        let has_numbers = values.iter().any(|value| !value.is_nan());
        let series = if width > 1 { Series::Numbers(values) } else { Series::new(values, spellings) };
        let times = |place: usize| points.frequencies.as_ref().map_or(1, |frequencies| frequencies[place / width]);
        let missing =
            (0..points.rows * width).filter(|&place| series.is_missing(place)).map(times).fold(0, u64::saturating_add);
        let all_differ = (is_default || is_gate && matches!(series, Series::Labels { .. }))
            && width == 1
            && points.rows > FEW_ROWS
            && (0..points.rows).all(|row| times(row) == 1)
            && series.identifies_rows();

        let (varies, treatment, text) = match series {
            Series::Numbers(values) => {
                let mut present = values.iter().filter(|value| !value.is_nan());
                let varies = present.next().is_some_and(|first| present.any(|value| value != first));
                points.numbers.extend(columns_of(values, width));
                (varies, if points.standardise { Treatment::Scaled } else { Treatment::Unscaled }, None)
            }
            Series::Labels { codes, labels } => {
                points.categories.push(codes);
                let varies = labels.len() > 1;
                (
                    varies,
                    Treatment::Category,
                    labels
                        .into_iter()
                        .flatten()
                        .find(|label| text::parse_number(label).is_none() && !is_missing_number(label)),
                )
            }
        };
        let treatment = if varies { treatment } else { Treatment::Constant };

        let diagnostic = if all_differ {
            let error = Diagnostic::error(
                "identifier",
                format!("the column `{name}` differs on every row, so it looks like an identifier"),
            );
            Some(error.help(if is_default {
                "list the columns that make rows alike with `features`"
            } else {
                "take it out of `features`"
            }))
        } else {
            text.filter(|text| is_column && (has_numbers || is_dressed_number(text))).map(|_| {
                // As a category it makes all rows about equally unlike, which can turn a failure into a pass.
                let fault = Diagnostic::new(
                    if is_gate { Severity::Error } else { Severity::Warning },
                    "mixed-feature",
                    format!("the feature `{name}` looks like numbers but holds text, which makes it a category"),
                );
                fault.help(format!(
                    "save plain numbers and declare any mark of a gap with `missing`, or write `text({name})`"
                ))
            })
        };
        self.features.push(Feature { name, treatment, width, missing });
        diagnostic
    }
}
