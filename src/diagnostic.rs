//! Places in a policy's text, and what there is to say about them.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::ser::SerializeMap;

/// The text of one policy file.
#[derive(Debug)]
pub struct PolicyFile {
    /// The name shown in messages.
    pub name: String,
    /// Where it was read from, unless it was given as text.
    pub path: Option<PathBuf>,
    /// Its text, without a byte order mark.
    pub text: String,
    pub(crate) had_byte_order_mark: bool,
    line_starts: Vec<usize>,
}

impl PolicyFile {
    pub(crate) fn new(name: impl Into<String>, path: Option<PathBuf>, text: &str) -> Arc<Self> {
        let had_byte_order_mark = text.starts_with('\u{feff}');
        let text = text.trim_prefix('\u{feff}').to_owned();
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Arc::new(Self { name: name.into(), path, text, had_byte_order_mark, line_starts })
    }
}

/// A stretch of a policy file.
#[derive(Clone)]
pub struct Span {
    /// The file.
    pub file: Arc<PolicyFile>,
    /// The bytes within its text.
    pub range: Range<usize>,
}

impl Span {
    pub(crate) fn new(file: &Arc<PolicyFile>, range: Range<usize>) -> Self {
        Self { file: Arc::clone(file), range }
    }

    /// From the start of this span to the end of a later one.
    pub(crate) fn to(&self, end: &Span) -> Span {
        Span::new(&self.file, self.range.start..end.range.end)
    }

    /// The text as written.
    pub fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }

    /// The line and column of the start, counting from 1.
    pub fn position(&self) -> (usize, usize) {
        let line = self.file.line_starts.partition_point(|&start| start <= self.range.start);
        (line, self.file.text[self.file.line_starts[line - 1]..self.range.start].chars().count() + 1)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.text())
    }
}

/// Writes a place as the fields `file`, `line` and `column`.
pub(crate) fn serialize_place<S: serde::Serializer>(span: &Option<Span>, serializer: S) -> Result<S::Ok, S::Error> {
    let position = span.as_ref().map(Span::position);
    let mut map = serializer.serialize_map(Some(3))?;
    map.serialize_entry("file", &span.as_ref().map(|span| &span.file.name))?;
    map.serialize_entry("line", &position.map(|(line, _)| line))?;
    map.serialize_entry("column", &position.map(|(_, column)| column))?;
    map.end()
}

/// How much a diagnostic matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The check could not run.
    Error,
    /// The check ran, but may not mean what its author intended.
    Warning,
    /// Something was done to the data that a reader should know of.
    Note,
}

impl Severity {
    /// Its name in JSON.
    pub fn word(self) -> &'static str {
        ["error", "warning", "note"][self as usize]
    }
}

/// One error, warning or note.
#[derive(Debug, Clone, Serialize)]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// A stable name for its kind.
    pub code: &'static str,
    /// What is wrong, in one line.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The policy text that it is about.
    #[serde(flatten, serialize_with = "serialize_place")]
    pub span: Option<Span>,
}

impl Diagnostic {
    pub(crate) fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Self {
        Self { severity, code, message: message.into(), help: None, span: None }
    }

    pub(crate) fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub(crate) fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub(crate) fn note(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, message)
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn at<'a>(self, span: impl Into<Option<&'a Span>>) -> Self {
        Self { span: span.into().cloned(), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    pub(crate) fn maybe_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }
}

/// Everything that kept a policy from compiling or running, with the warnings found on the way.
#[derive(Debug, Clone)]
pub struct Error {
    /// Errors first, each kind in source order.
    pub diagnostics: Vec<Diagnostic>,
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let errors = self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        f.write_str(&errors.map(|error| error.message.as_str()).collect::<Vec<_>>().join("; "))
    }
}

impl std::error::Error for Error {}

/// Sorts diagnostics and drops repeats. They are an `Err` if one is an error.
pub(crate) fn settle(mut diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Error> {
    fn identity(d: &Diagnostic) -> impl Ord + use<'_> {
        (d.severity, d.span.as_ref().map(|span| (&span.file.name, span.range.start)), &d.message)
    }
    diagnostics.sort_by(|a, b| identity(a).cmp(&identity(b)));
    diagnostics.dedup_by(|a, b| identity(a) == identity(b));
    match diagnostics.first() {
        Some(first) if first.is_error() => Err(Error { diagnostics }),
        _ => Ok(diagnostics),
    }
}
