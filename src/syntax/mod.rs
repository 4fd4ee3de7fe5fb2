//! Policy text to a tree with spans and comments.

pub mod ast;
mod expressions;
mod format;
mod mistakes;
mod statements;
mod tokens;

use std::ops::Range;
use std::sync::Arc;

use pest::Parser;

use crate::diagnostic::{Diagnostic, PolicyFile, Span};
use crate::{limits, text};
use ast::{Statement, StatementKind};
use expressions::Builder;
pub use format::format;
pub use tokens::one_line;
use tokens::{Token, tokens};

/// How a comment starts in which `init` leaves something for the user to settle.
pub const OPEN_CHOICE: &str = "CHOOSE:";

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/fairpolicy.pest"]
struct Grammar;

/// Parses every statement that can be parsed, and reports each one that cannot.
pub fn parse(file: &Arc<PolicyFile>, diagnostics: &mut Vec<Diagnostic>) -> Vec<Statement> {
    parse_part(file, 0..file.text.len(), diagnostics)
}

/// Parses the statements in part of a file.
pub fn parse_part(file: &Arc<PolicyFile>, part: Range<usize>, diagnostics: &mut Vec<Diagnostic>) -> Vec<Statement> {
    let mut tokens = tokens(&file.text[part.clone()]);
    tokens.iter_mut().for_each(|token| token.range = part.start + token.range.start..part.start + token.range.end);
    let mut statements = Vec::new();
    for piece in tokens.split(|token| token.kind == Rule::semicolon) {
        let mut piece = piece;
        while let Some(start) = piece.iter().position(|token| token.kind != Rule::comment) {
            let documentation = documentation(&file.text, &piece[..=start]);
            let code: Vec<&Token> = piece[start..].iter().filter(|token| token.kind != Rule::comment).collect();
            let mut range = code[0].range.start..code[code.len() - 1].range.end;
            let mut parsed = statement(file, range.clone(), &code);
            let mut used = piece.len();
            // A forgotten `;` should not hide the statement after it.
            if let Err(Failure { resume: Some(next), diagnostic }) = &parsed
                && diagnostics.len() < MOST_RECOVERIES
            {
                diagnostics.push((**diagnostic).clone());
                used = piece.partition_point(|token| token.range.start < code[*next].range.start);
                range.end = code[next - 1].range.end;
                parsed = statement(file, range.clone(), &code[..*next]);
            }
            let kind = parsed.unwrap_or_else(|failure| {
                diagnostics.push(*failure.diagnostic);
                StatementKind::Broken(code.get(1).map(|token| file.text[token.range.clone()].to_owned()))
            });
            statements.push(Statement { kind, span: Span::new(file, range), documentation });
            piece = &piece[used..];
        }
    }
    statements
}

/// Each recovery reads the rest of the piece again, so a file without semicolons must not get many.
const MOST_RECOVERIES: usize = 20;

struct Failure {
    diagnostic: Box<Diagnostic>,
    /// The token at which a new statement seems to begin.
    resume: Option<usize>,
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic: Box::new(diagnostic), resume: None }
    }
}

fn statement(file: &Arc<PolicyFile>, range: Range<usize>, code: &[&Token]) -> Result<StatementKind, Failure> {
    let mut depth = 0usize;
    for token in code {
        depth = (depth + usize::from(token.kind == Rule::open)).saturating_sub(usize::from(token.kind == Rule::close));
        if depth > limits::DEPTH {
            return Err(too_deep("brackets", &Span::new(file, token.range.clone())).into());
        }
    }
    match Grammar::parse(Rule::statement, &file.text[range.clone()]) {
        Ok(mut pairs) => {
            let pair = pairs.next().expect("the grammar gives a statement one pair");
            if let Some(date) = code.iter().find(|token| token.kind == Rule::any_date && pair.as_rule() != Rule::waiver)
            {
                let error = Diagnostic::error("syntax", "a date without quotes would be read as arithmetic");
                let help = format!("{}. If it is arithmetic, add spaces", text::DATE_ADVICE);
                return Err(error.at(&Span::new(file, date.range.clone())).help(help).into());
            }
            Ok(Builder { file, offset: range.start }.statement(pair)?)
        }
        Err(error) => Err(mistakes::explain(file, code, &error)),
    }
}

pub(crate) fn too_deep(what: &str, span: &Span) -> Diagnostic {
    Diagnostic::error("limit", format!("{what} are nested more than {} levels deep", limits::DEPTH)).at(span)
}

/// The comment lines directly above the last of `tokens`.
fn documentation(text: &str, tokens: &[Token]) -> String {
    let is_above = |pair: &&[Token]| {
        let starts_its_line = text[..pair[0].range.start].rsplit('\n').next().is_some_and(|s| s.trim().is_empty());
        starts_its_line && text[pair[0].range.end..pair[1].range.start].matches('\n').count() == 1
    };
    let mut lines: Vec<&str> =
        tokens.windows(2).rev().take_while(is_above).map(|pair| text[pair[0].range.clone()][1..].trim()).collect();
    lines.reverse();
    lines.join("\n")
}

/// A column's name as a policy must write it.
pub fn as_name(column: &str) -> String {
    let is_plain = Grammar::parse(Rule::name, column).is_ok_and(|pairs| pairs.as_str() == column);
    if is_plain { column.to_owned() } else { format!("`{column}`") }
}

/// Likewise, where the name of a role means the role, and the policy may define this name too.
pub fn as_column(column: &str, is_defined: bool) -> String {
    if is_defined || ast::Role::named(column).is_some() { format!("`{column}`") } else { as_name(column) }
}

/// Whether an expression is one call and nothing more.
pub fn is_call(text: &str) -> bool {
    crate::limits::deeper(|| Grammar::parse(Rule::call, text).is_ok_and(|pairs| pairs.as_str() == text))
}

/// Text as a policy must write it.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
}
