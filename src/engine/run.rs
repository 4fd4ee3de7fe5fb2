//! Joins the reading, counting and judging of one plan.

use std::ops::ControlFlow;
use std::sync::Mutex;

use arrow_array::RecordBatch;

use super::judge::{Settings, has_too_many_groups, judge};
use super::scan::Accumulator;
use crate::check::node::Dataset;
use crate::data::{Source, lock};
use crate::diagnostic::{Diagnostic, Error};
use crate::outcome::{FileSummary, Outcome};
use crate::plan::{Plan, Scan};

impl Plan {
    /// Refuses a baseline or a model that a rule needs and will not get, or that no rule reads.
    pub fn expect(&self, has_baseline: bool, has_model: bool) -> Result<(), Error> {
        let unread = |option: &str, example: &str| {
            Diagnostic::error("usage", format!("`{option}` was given, but no rule reads it"))
                .help(format!("use it in a rule, as in `{example}`"))
        };
        let options = [
            (self.needs_baseline(), has_baseline, unread("--baseline", "accuracy >= baseline(accuracy)")),
            (self.needs_model(), has_model, unread("--model", "flip_rate(flip=sex) < 1%")),
        ];
        let mismatch = options.into_iter().find(|(needed, is_given, _)| needed.is_some() != *is_given);
        mismatch.map_or(Ok(()), |(needed, _, unread)| Err(needed.unwrap_or(unread).into()))
    }

    pub(crate) fn accumulator_of<'p>(&'p self, dataset: Dataset, scan: &'p Scan) -> Accumulator<'p> {
        Accumulator::new(self, dataset, scan, has_too_many_groups)
    }

    /// An accumulator for the rows to be judged.
    pub fn accumulator(&self) -> Accumulator<'_> {
        self.accumulator_of(Dataset::Current, self.scans[0].as_ref().expect("every plan scans the current data"))
    }

    /// An accumulator for the rows that `baseline(...)` reads, if the policy uses it.
    pub fn baseline_accumulator(&self) -> Option<Accumulator<'_>> {
        self.scans[1].as_ref().map(|scan| self.accumulator_of(Dataset::Baseline, scan))
    }
}

impl<'p> Accumulator<'p> {
    /// Counts all rows of a table, on the current rayon pool.
    pub fn read(&mut self, source: &Source, settings: &Settings) -> Result<(), Error> {
        self.read_with(source, settings, |_| (), |(), part, batch| part.update(batch), |()| Ok(()))
    }

    /// Likewise, with something beside the accumulator of each part. `start` makes it from the part's number, `count`
    /// gives a batch to the accumulator, and `end` gets it back, in the order of the parts.
    pub(crate) fn read_with<T: Send>(
        &mut self,
        source: &Source,
        settings: &Settings,
        start: impl Fn(usize) -> T + Sync,
        count: impl Fn(&mut T, &mut Accumulator<'p>, &RecordBatch) + Sync,
        mut end: impl FnMut(T) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let (plan, dataset, scan) = (self.plan, self.dataset, self.scan);
        let (spare, mut ended) = (Mutex::new(Vec::new()), Ok(()));
        let start = |number| {
            let used = lock(&spare).pop();
            (start(number), used.unwrap_or_else(|| plan.accumulator_of(dataset, scan)))
        };
        let update = |(beside, part): &mut (T, Accumulator<'p>), batch: &_| {
            count(beside, part, batch);
            if part.is_halted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let merge = |(beside, part): (T, Accumulator<'p>)| {
            ended = end(beside);
            let used = self.absorb(part);
            lock(&spare).extend(used);
            if ended.is_err() || self.is_halted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let size = source.size().max(1) as f64;
        let progress = |done: u64| settings.advance("reading", done as f64 / size);
        let rows = source.fold_numbered(&plan.request(scan), &progress, start, update, merge);
        ended?;
        let rows = rows.map_err(|error| {
            let span = error.column.map(|place| &plan.graph.columns[scan.columns[place].column].span);
            Diagnostic::from(error).at(span)
        })?;
        self.files
            .extend(source.files().iter().zip(rows).map(|(file, rows)| FileSummary { name: file.name.clone(), rows }));
        Ok(())
    }

    /// Judges the rows that it has had.
    pub fn finish(&self, settings: &Settings) -> Result<Outcome, Error> {
        judge(self, None, settings)
    }

    /// Judges the rows that it has had, with those of [`Plan::baseline_accumulator`] as the baseline.
    pub fn finish_against(&self, baseline: Option<&Accumulator<'p>>, settings: &Settings) -> Result<Outcome, Error> {
        judge(self, baseline, settings)
    }
}
