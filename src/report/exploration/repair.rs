//! The report of `repair`.

use std::io::{self, Write};

use super::{Shown, chapter, line, write};
use crate::explore::repair::{Adjustment, Method, Repair, WEIGHT_COLUMN};
use crate::report::article::Article;
use crate::report::tables::Line;
use crate::report::{Format, Report, numbers};
use crate::text::{counted, thousands};

impl Report for Repair {
    fn write(&self, format: Format, min_cell: u64, out: &mut dyn Write) -> io::Result<()> {
        write(format, min_cell, &(self, &self.diagnostics), |shown| self.article(shown), out)
    }
}

impl Repair {
    fn article(&self, shown: Shown) -> Article {
        let (by, is_resampled) = (self.by.join(", "), self.method == Method::Resample);
        let adjusted = |change: &Adjustment| {
            let [before, after] = change.rates.map(|rate| shown.value(rate, change.rows));
            let how = if is_resampled {
                vec![shown.rows(change.added)]
            } else {
                change.factors.map(|factor| shown.text(factor, change.rows)).into()
            };
            let rates = [before, after, change.target].map(|rate| numbers::beside(rate, &[]));
            let cells: Vec<String> = [change.segment.clone(), change.group.clone(), shown.rows(change.rows)]
                .into_iter()
                .chain(how)
                .chain(rates)
                .collect();
            Line { before: Some(before), ..line(cells, Some(after)) }
        };
        let (how, lead): (&[&str], _) = match &self.reference {
            Some(reference) => (
                &["added"],
                format!(
                    "added {} to {}, to bring each group's odds of a favorable truth towards those of {reference}",
                    counted(self.added, "row"),
                    thousands(self.rows)
                ),
            ),
            None => (
                &["if favorable", "if not"],
                format!(
                    "added the column {WEIGHT_COLUMN} to {}; train with it as the sample weight",
                    counted(self.rows, "row")
                ),
            ),
        };
        let headers = [&["segment", &by, "rows"], how, &["rate", "now", "towards"]].concat();
        let figure = shown.figure("", &headers, 2, self.changes.iter().map(adjusted).collect(), Vec::new());
        let advice =
            "train on the result, score the same test rows again, and see what it cost with `fairpolicy compare`"
                .into();
        Article {
            title: "Repair".into(),
            status: "REPORT",
            lead: vec![lead, format!("seed {}", self.seed)],
            chapters: vec![chapter("What changed", advice, figure)],
        }
    }
}
