//! What a plan asks of a table's reader.

/// How a column is used, which decides how cells written as text arrive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// Cells as written, but for a number's decimal mark.
    Label,
    /// Cells as written, unless only the other columns tell what number one is.
    Verbatim,
    /// Only ever read as a number.
    Number,
    /// A feature: numbers if every cell is a plain number, else as written.
    Any,
}

impl Usage {
    pub(crate) fn takes_numbers(self) -> bool {
        matches!(self, Usage::Number | Usage::Any)
    }
}

/// A column to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnRequest {
    /// One of the table's headers.
    pub name: String,
    /// How the policy uses it.
    pub usage: Usage,
}
