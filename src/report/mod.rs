//! An outcome as text for people or for other programs. Each format is a function of the outcome alone, but that
//! SARIF and GitHub give paths from the working directory.

mod annotations;
mod article;
mod comparison;
mod diagnostics;
mod document;
mod exploration;
mod json;
mod numbers;
mod pages;
mod plots;
mod privacy;
mod tables;
mod terminal;
mod wording;

use std::io::{self, Write};

pub use diagnostics::render as diagnostics;
use document::Document;

use crate::outcome::Outcome;

/// The usual number of rows below which a group's values are hidden.
pub const MIN_CELL: u64 = 5;
/// The most lines that a table has in HTML, and in Markdown, which often has to fit in a comment.
const HTML_LINES: usize = 500;
const MARKDOWN_LINES: usize = 60;

/// A way to write a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// For programs
    Json,
    /// For a pull request or a wiki
    Markdown,
    /// One file for a reviewer, to read or print
    Html,
    /// For a CI system's list of tests
    Junit,
    /// For code scanning
    Sarif,
    /// Annotations in GitHub Actions
    Github,
}

/// Something that can be written in these formats.
pub trait Report {
    /// Writes it, with terminal colours if the format is text. The formats that are made for passing on, which are
    /// all but text and JSON, hide the values of groups with fewer than `min_cell` rows.
    fn write(&self, format: Format, min_cell: u64, out: &mut dyn Write) -> io::Result<()>;

    /// Writes it without colours.
    fn write_plain(&self, format: Format, min_cell: u64, out: &mut dyn Write) -> io::Result<()> {
        if format != Format::Text {
            return self.write(format, min_cell, out);
        }
        let mut plain = anstream::StripStream::new(Vec::new());
        self.write(format, min_cell, &mut plain)?;
        out.write_all(&plain.into_inner())
    }
}

impl Report for Outcome {
    fn write(&self, format: Format, min_cell: u64, out: &mut dyn Write) -> io::Result<()> {
        let concealed = || privacy::conceal(self, min_cell);
        match format {
            Format::Text => out.write_all(terminal::render(self).as_bytes()),
            Format::Json => json::write(self, out),
            Format::Markdown => pages::write("check.md", &Document::new(&concealed(), MARKDOWN_LINES), out),
            Format::Html => pages::write("check.html", &Document::new(&concealed(), HTML_LINES), out),
            Format::Junit => {
                pages::write("junit.xml", &serde_json::json!({"annotations": annotations::all(&concealed())}), out)
            }
            Format::Sarif => json::write(&annotations::sarif(&concealed()), out),
            Format::Github => out.write_all(annotations::github(&concealed()).as_bytes()),
        }
    }
}
