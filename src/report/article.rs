//! A report that is headings, sentences and figures, as those of `compare`, `scan` and `repair` are.

use std::io::{self, Write};

use serde::Serialize;

use super::document::{Figure, diagnostic_line};
use super::terminal::{heading, remark, table};
use super::{Format, HTML_LINES, MARKDOWN_LINES, diagnostics, pages};
use crate::diagnostic::Diagnostic;
use crate::text::inert;

#[derive(Serialize)]
pub struct Article {
    pub title: String,
    /// The word that gives the title its colour.
    pub status: &'static str,
    pub lead: Vec<String>,
    pub chapters: Vec<Chapter>,
}

#[derive(Default, Serialize)]
pub struct Chapter {
    pub heading: String,
    pub status: Option<&'static str>,
    /// Policy text to copy.
    pub code: Option<String>,
    pub sentences: Vec<String>,
    pub figures: Vec<Figure>,
}

/// Writes an article in one of the formats for people. `build` takes the most lines that a table may have.
pub fn write(
    format: Format,
    notes: &[Diagnostic],
    build: impl FnOnce(usize) -> Article,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (template, most) = match format {
        Format::Text => return out.write_all((diagnostics(notes) + &text(&build(MARKDOWN_LINES))).as_bytes()),
        Format::Markdown => ("article.md", MARKDOWN_LINES),
        Format::Html => ("article.html", HTML_LINES),
        _ => return Err(io::Error::new(io::ErrorKind::Unsupported, "only a check can be written in this format")),
    };
    let mut article = build(most);
    article.lead.extend(notes.iter().map(diagnostic_line));
    pages::write(template, &article, out)
}

fn text(article: &Article) -> String {
    let mut text =
        heading(None, &article.title) + &article.lead.iter().map(|line| inert(line) + "\n").collect::<String>();
    for chapter in &article.chapters {
        text += &format!("\n{}", heading(chapter.status, &chapter.heading));
        text.extend(chapter.code.iter().chain(&chapter.sentences).map(|line| remark(line)));
        for figure in &chapter.figures {
            text.extend((!figure.caption.is_empty()).then(|| remark(&format!("{}:", figure.caption))));
            text += &table(&figure.table);
        }
    }
    text
}
