//! The report of `scan`.

use std::io::{self, Write};

use super::{Shown, chapter, line, write};
use crate::explore::scan::{Cluster, Scan, Spread};
use crate::report::article::{Article, Chapter};
use crate::report::tables::Line;
use crate::report::{Format, Report, numbers};
use crate::text::{self, counted, thousands};

const MOST_SEGMENTS: usize = 10;

impl Report for Scan {
    fn write(&self, format: Format, min_cell: u64, out: &mut dyn Write) -> io::Result<()> {
        write(format, min_cell, &(self, &self.diagnostics), |shown| self.article(shown), out)
    }
}

impl Scan {
    fn article(&self, shown: Shown) -> Article {
        let small = self.gaps_with_small_groups.iter().map(|gap| (gap, ", with groups of under ten rows"));
        let overall = self.gaps.iter().map(|gap| (gap, "")).chain(small).map(|(gap, which)| {
            let (metric, size) = (format!("{}{which}", gap.metric), shown.gap(gap));
            line([metric, shown.end(&gap.low), shown.end(&gap.high), numbers::beside(size, &[])], Some(size))
        });
        let confirmed = match (self.gaps.len() + self.gaps_with_small_groups.len(), self.segments.len()) {
            (0, _) => "the policy has no rate or mean by group that this data can measure".into(),
            (_, 0) => "no segment was confirmed to have a wider gap than all rows have".into(),
            (_, count) => format!(
                "{} of {} found on half of the rows held on the other half",
                count,
                counted(self.candidates as u64, "segment")
            ),
        };
        let mut chapters = vec![chapter(
            "The gaps",
            confirmed,
            shown.figure("", &["metric", "lowest", "highest", "gap"], 3, overall.collect(), Vec::new()),
        )];
        for (number, segment) in self.segments.iter().enumerate().take(MOST_SEGMENTS) {
            let (spread, rows) = (&segment.spread, segment.spread.low.rows.min(segment.spread.high.rows));
            let ends = [&spread.low, &spread.high].map(|end| {
                line(
                    [end.group.clone(), shown.text(end.value, end.rows), shown.rows(end.rows)],
                    Some(shown.value(end.value, end.rows)),
                )
            });
            let sentence = format!(
                "{}, with a gap of {}; on rows that the search did not use it is {}",
                counted(segment.rows, "row"),
                shown.text(spread.gap, rows),
                shown.text(segment.held_out_gap, rows)
            );
            let figure = shown.figure("", &["", &spread.metric, "of rows"], 1, ends.into(), Vec::new());
            chapters.push(Chapter {
                code: Some(format!("where {}", segment.r#where)),
                ..chapter(&format!("Segment {}: {}", number + 1, spread.metric), sentence, figure)
            });
        }
        chapters.extend([self.similar(shown), self.thin(shown), self.proxies(shown)]);
        Article {
            title: "Where the gaps come from".into(),
            status: "REPORT",
            lead: vec![format!("{} · seed {}", counted(self.rows, "row"), self.seed)],
            chapters,
        }
    }

    fn similar(&self, shown: Shown) -> Chapter {
        let figures = self.gaps.iter().filter_map(|overall| {
            let own = |cluster: &'_ Cluster| cluster.gaps.iter().find(|gap| gap.metric == overall.metric).cloned();
            let mut found: Vec<(&Cluster, Spread)> =
                self.clusters.iter().filter_map(|cluster| Some((cluster, own(cluster)?))).collect();
            found.sort_by(|a, b| b.1.gap.total_cmp(&a.1.gap));
            let lines = found.iter().map(|(cluster, spread)| Line {
                mark: (spread.gap >= self.cutoff).then_some("flagged"),
                ..line(
                    [
                        cluster.description.clone(),
                        shown.end(&spread.low),
                        shown.end(&spread.high),
                        thousands(cluster.rows),
                        numbers::beside(shown.gap(spread), &[self.cutoff]),
                    ],
                    Some(shown.gap(spread)),
                )
            });
            shown.figure(
                &overall.metric,
                &["segment", "lowest", "highest", "rows", "gap"],
                3,
                lines.collect(),
                vec![self.cutoff],
            )
        });
        let flagged = self.clusters.iter().filter(|cluster| cluster.flagged).count();
        let sentence = format!(
            "{flagged} of {} have a gap of {} or more. They were not chosen by their gaps, and are not tested; one without two groups of ten rows is not shown",
            counted(self.clusters.len() as u64, "segment"),
            text::constant(self.cutoff)
        );
        chapter("Segments of similar rows", sentence, figures)
    }

    fn thin(&self, shown: Shown) -> Chapter {
        let thin = self.clusters.iter().flat_map(|cluster| cluster.thin.iter().map(move |thin| (cluster, thin)));
        let lines: Vec<Line> = thin
            .map(|(cluster, thin)| {
                line(
                    [
                        cluster.description.clone(),
                        format!("{} = {}", thin.column, thin.group),
                        shown.rows(thin.rows),
                        thousands(thin.expected),
                    ],
                    None,
                )
            })
            .collect();
        let sentence = if lines.is_empty() {
            "no group is thinly sampled in any segment"
        } else {
            "a model has little to learn from about these groups in these segments"
        };
        chapter(
            "Thinly sampled groups",
            sentence.into(),
            shown.figure("", &["segment", "group", "rows", "at its usual share"], 2, lines, Vec::new()),
        )
    }

    fn proxies(&self, shown: Shown) -> Chapter {
        let percent = |share: f64| format!("{:.0}%", share * 100.0);
        let lines = self.proxies.iter().map(|p| {
            line(
                [
                    p.feature.clone(),
                    p.protected.clone(),
                    percent(p.guessed),
                    percent(p.guessed_without),
                    numbers::beside(p.strength, &[]),
                ],
                Some(p.strength),
            )
        });
        let sentence = if self.proxies.is_empty() {
            "no feature alone gives away much of a protected column"
        } else {
            "a model can read the group from these, even if it is not given the group"
        };
        chapter(
            "Proxies",
            sentence.into(),
            shown.figure(
                "",
                &["feature", "for", "guessed right", "without it", "Cramér's V"],
                2,
                lines.collect(),
                Vec::new(),
            ),
        )
    }
}
