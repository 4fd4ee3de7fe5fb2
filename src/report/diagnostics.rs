//! Diagnostics and policy text, drawn by miette.

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError, MietteSpanContents, Report,
    SourceCode, SourceSpan, SpanContents,
};

use crate::diagnostic::{Diagnostic, Severity, Span};
use crate::text;
use crate::text::{inert, is_unsafe};

const MOST_SHOWN: usize = 50;
/// Policy text with a longer line, or more lines, is named rather than drawn.
const LONGEST_LINE: usize = 400;
const MOST_LINES: usize = 12;

/// Draws diagnostics for a terminal, with colours.
pub fn render(diagnostics: &[Diagnostic]) -> String {
    let mut text: String = diagnostics.iter().take(MOST_SHOWN).map(one).collect();
    if diagnostics.len() > MOST_SHOWN {
        text += &format!(
            "and {} more; `check --format json` lists them all\n\n",
            text::thousands((diagnostics.len() - MOST_SHOWN) as u64)
        );
    }
    text
}

fn one(diagnostic: &Diagnostic) -> String {
    let severity = match diagnostic.severity {
        Severity::Error => miette::Severity::Error,
        Severity::Warning => miette::Severity::Warning,
        Severity::Note => miette::Severity::Advice,
    };
    let mut drawn = MietteDiagnostic::new(format!("{}: {}", diagnostic.severity.word(), inert(&diagnostic.message)))
        .with_severity(severity);
    drawn.help = diagnostic.help.as_deref().map(inert);
    let span = diagnostic.span.as_ref().filter(|_| diagnostic.severity != Severity::Note);
    draw(drawn, span.map(|span| (span, None))) + "\n"
}

/// Policy text with a remark under one stretch of it.
pub fn snippet(span: &Span, remark: Option<String>) -> String {
    let drawn = draw(MietteDiagnostic::new(""), Some((span, remark)));
    drawn.split_once('\n').map_or_default(|(_, snippet)| snippet.to_owned())
}

fn draw(mut diagnostic: MietteDiagnostic, label: Option<(&Span, Option<String>)>) -> String {
    let lines = label.as_ref().and_then(|(span, _)| Lines::around(span));
    let report = match (label, lines) {
        (Some((span, remark)), Some(lines)) => {
            let label = LabeledSpan::new_with_span(remark.as_deref().map(inert), span.range.clone());
            Report::new(diagnostic.with_label(label)).with_source_code(lines)
        }
        (Some((span, _)), None) => {
            let (line, column) = span.position();
            diagnostic.message += &format!("\nat {}:{line}:{column}", inert(&span.file.name));
            Report::new(diagnostic)
        }
        (None, _) => Report::new(diagnostic),
    };
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode()).with_wrap_lines(false);
    let mut text = String::new();
    handler.render_report(&mut text, report.as_ref()).map_or_default(|()| text)
}

/// The whole lines that a span lies on. miette's own sources give either the bare span or its neighbours too.
struct Lines {
    name: String,
    text: String,
    start: usize,
    position: (usize, usize),
}

impl Lines {
    fn around(span: &Span) -> Option<Lines> {
        let all = &span.file.text;
        let start = all[..span.range.start].rfind('\n').map_or(0, |newline| newline + 1);
        let end = all[span.range.end..].find('\n').map_or(all.len(), |newline| span.range.end + newline);
        let lines = all[start..end].trim_end_matches('\r');
        // Each byte keeps its place, so that the span still points at the same text.
        let hide =
            |c: char| if is_unsafe(c) && !matches!(c, '\n' | '\t') { " ".repeat(c.len_utf8()) } else { c.into() };
        (lines.lines().all(|line| line.len() <= LONGEST_LINE) && lines.lines().count() <= MOST_LINES).then(|| Lines {
            name: inert(&span.file.name),
            text: lines.chars().map(hide).collect::<String>().replace("##[", "# ["),
            start,
            position: span.position(),
        })
    }
}

impl SourceCode for Lines {
    fn read_span(&self, _: &SourceSpan, _: usize, _: usize) -> Result<Box<dyn SpanContents<'_> + '_>, MietteError> {
        let (whole, (line, column)) = ((self.start, self.text.len()).into(), self.position);
        let (name, lines) = (self.name.clone(), self.text.lines().count());
        Ok(Box::new(MietteSpanContents::new_named(name, self.text.as_bytes(), whole, line - 1, column - 1, lines)))
    }
}
