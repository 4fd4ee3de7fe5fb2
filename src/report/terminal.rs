//! The report for a terminal.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::tables::{self, Table};
use super::{diagnostics, numbers, wording};
use crate::outcome::{Outcome, RuleOutcome, RuleResult, Verdict};
use crate::text::{counted, inert, thousands};

const INDENT: &str = "      ";
const MOST_LINES: usize = 40;
/// How many strata, reasons or groups are spelt out before the rest are counted.
const MOST_DETAILS: usize = 3;
const WIDEST_LABEL: usize = 100;
const BAR_WIDTH: f64 = 20.0;
const DIM: Style = Style::new().dimmed();

fn style(status: &str) -> Style {
    let colour = match status {
        "PASS" | "BETTER" => AnsiColor::Green,
        "FAIL" | "ERROR" | "WORSE" => AnsiColor::Red,
        "REPORT" | "NO GATE" | "SAME" => AnsiColor::Cyan,
        _ => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

fn painted(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

pub fn render(outcome: &Outcome) -> String {
    let mut text = diagnostics::render(&outcome.diagnostics);
    if outcome.verdict == Verdict::Error {
        return text;
    }
    for rule in &outcome.rules {
        let block = self::rule(rule);
        let is_tall = block.lines().count() > 1;
        let gap = if is_tall && !text.is_empty() && !text.ends_with("\n\n") { "\n" } else { "" };
        text += &format!("{gap}{block}{}", if is_tall { "\n" } else { "" });
    }
    let verdict = wording::verdict(outcome);
    text.truncate(text.trim_end().len());
    text += &format!("\n\n{}  {}\n", painted(style(verdict), verdict), wording::tally(outcome).join(" · "));
    let roles = outcome.data.iter().map(wording::roles).filter(|roles| !roles.is_empty());
    text + &roles.map(|roles| painted(DIM, &inert(&roles.join(" · "))) + "\n").collect::<String>()
}

fn rule(rule: &RuleOutcome) -> String {
    let (status, mut text) = (wording::status(rule), String::new());
    let name = if rule.is_named { painted(Style::new().bold(), &inert(&rule.name)) + "  " } else { String::new() };
    let lead = format!("{}  {name}", painted(style(status), status));
    if rule.results.is_empty() {
        text += &format!("{lead}{}\n", if rule.is_named { String::new() } else { inert(&rule.name) });
    }
    for results in wording::expressions(rule) {
        text += &format!("{lead}{}\n", inert(&wording::headline(results, rule)));
        if rule.verdict != Some(Verdict::Pass) {
            text += &details(rule, results);
        }
    }
    let because = rule
        .because
        .as_ref()
        .filter(|_| rule.verdict != Some(Verdict::Pass))
        .map(|because| format!("because: {because}"));
    let remarks = because
        .into_iter()
        .chain(wording::waiver(rule))
        .chain(wording::left_out(rule))
        .chain(wording::features(&rule.features));
    text.extend(remarks.chain(rule.notes.iter().cloned()).map(|line| remark(&line)));
    for unusual in &rule.unusual_rows {
        let title =
            format!("{} scores {} in {}:", unusual.row.place, numbers::beside(unusual.value, &[]), unusual.metric);
        text += &format!("\n{}{}", remark(&title), table(&tables::of_unusual_row(unusual)));
    }
    text
}

/// A line in bold, after a status if it has one.
pub fn heading(status: Option<&str>, text: &str) -> String {
    let status = status.map_or_default(|status| painted(style(status), status) + "  ");
    format!("{status}{}\n", painted(Style::new().bold(), &inert(text)))
}

pub fn remark(text: &str) -> String {
    format!("{INDENT}{}\n", inert(text))
}

/// The rule's source, and the groups behind its results.
fn details(rule: &RuleOutcome, results: &[RuleResult]) -> String {
    let mut text = String::new();
    let mut notable: Vec<&RuleResult> = results.iter().filter(|result| result.verdict != Some(Verdict::Pass)).collect();
    notable.sort_by_key(|result| result.verdict != Some(Verdict::Fail));
    if let Some(worst) = notable.first().filter(|_| rule.verdict.is_some()) {
        let compared = worst
            .comparisons
            .iter()
            .find(|compared| Some(compared.verdict) == worst.verdict)
            .or(worst.comparisons.first());
        let behind = wording::breakdowns(rule, worst).filter(|b| compared.is_some_and(|c| b.sides.contains(&c.metric)));
        let widest = behind.filter_map(wording::extremes).max_by(|a, b| a.0.total_cmp(&b.0));
        let label = widest.filter(|_| worst.value.is_some() && worst.per.is_empty()).map(|(_, words)| words);
        text.extend(
            compared
                .map(|compared| &compared.span)
                .or(rule.span.as_ref())
                .map(|span| diagnostics::snippet(span, label)),
        );
    }
    let is_single = wording::is_single(results);
    if !is_single {
        text += &table(&tables::of_results(rule, results, MOST_LINES));
    }
    let explained = notable.iter().filter(|result| result.group.is_empty() && (is_single || rule.verdict.is_some()));
    for result in explained.take(MOST_DETAILS) {
        let is_telling = |breakdown: &&crate::outcome::Breakdown| {
            breakdown.groups.first().is_some_and(|first| !first.group.is_empty() || is_single && rule.verdict.is_some())
        };
        let drawn: String = wording::breakdowns(rule, result)
            .filter(is_telling)
            .map(|b| table(&tables::of_breakdown(rule, b, result, MOST_LINES)))
            .collect();
        if !is_single && !drawn.is_empty() {
            text += &format!("\n{}", remark(&format!("for {}:", wording::place(result))));
        }
        text += &drawn;
    }
    let reasons = wording::reasons(results);
    text.extend(reasons.iter().take(MOST_DETAILS).map(|reason| remark(reason)));
    text.extend(
        (reasons.len() > MOST_DETAILS)
            .then(|| remark(&format!("and {}", counted((reasons.len() - MOST_DETAILS) as u64, "more reason")))),
    );
    text
}

pub fn table(table: &Table) -> String {
    let cell = |text: &String| match inert(text) {
        long if long.chars().count() > WIDEST_LABEL => long.chars().take(WIDEST_LABEL - 1).chain(['…']).collect(),
        short => short,
    };
    let rows: Vec<Vec<String>> = [&table.headers]
        .into_iter()
        .chain(table.lines.iter().map(|line| &line.cells))
        .map(|row| row.iter().map(cell).collect())
        .collect();
    let widths: Vec<usize> = (0..table.headers.len())
        .map(|column| rows.iter().filter_map(|row| row.get(column)).map(|c| c.width()).max().unwrap_or(0))
        .collect();
    let aligned = |row: &[String]| {
        let padded = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.width());
            if column < table.labels { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        padded.collect::<Vec<_>>().join("  ")
    };
    let full = table.lines.iter().filter_map(|line| line.value).fold(1.0, |full: f64, value| full.max(value.abs()));
    let mut text = format!("{INDENT}{}\n", painted(DIM, aligned(&rows[0]).trim_end()));
    for (line, row) in table.lines.iter().zip(&rows[1..]) {
        let bar = line.value.filter(|value| value.is_finite()).map_or_default(|value| bar(value.abs() / full));
        let end = match line.mark.filter(|&mark| mark != "pass") {
            Some(word) => {
                painted(style(&word.to_uppercase()), &format!("{bar:width$}  {word}", width = BAR_WIDTH as usize))
            }
            None => bar,
        };
        text += format!("{INDENT}{}  {end}", aligned(row)).trim_end();
        text.push('\n');
    }
    text.extend(
        (table.omitted > 0)
            .then(|| remark(&format!("and {} more; `--format json` has them all", thousands(table.omitted as u64)))),
    );
    text
}

/// A bar for a share from 0 to 1, in eighths of a character.
fn bar(share: f64) -> String {
    let eighths = (share * BAR_WIDTH * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
