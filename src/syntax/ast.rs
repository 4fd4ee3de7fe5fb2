//! The tree of a policy as it was written.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Span;
use crate::ops::{Binary, Comparator, Direction, Logic};

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    /// In backticks, which always name a column.
    pub quoted: bool,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    Number(f64),
    Text(String),
    Flag(bool),
    List(Vec<Expr>),
    /// A name, with or without arguments.
    Call(Name, Vec<Argument>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// Operators of one precedence, applied from the left.
    Arithmetic(Box<Expr>, Vec<(Binary, Expr)>),
    Logic(Logic, Vec<Expr>),
    Compare(Comparator, Box<[Expr; 2]>),
    /// The value, then its two ends.
    Between(Box<[Expr; 3]>),
    In(Box<Expr>, Vec<Expr>),
    IsMissing(Box<Expr>),
}

impl Expr {
    /// The name, if the expression is nothing more.
    pub fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Call(name, arguments) if arguments.is_empty() => Some(name),
            _ => None,
        }
    }

    /// Visits every call outside clauses, which are not part of the value.
    pub fn each_call<'a>(&'a self, visit: &mut impl FnMut(&'a Name, &'a [Argument])) {
        let parts: Vec<&Expr> = match &self.kind {
            ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Flag(_) => Vec::new(),
            ExprKind::Call(name, arguments) => {
                visit(name, arguments);
                arguments.iter().filter_map(Argument::positional).collect()
            }
            ExprKind::List(parts) | ExprKind::Logic(_, parts) => parts.iter().collect(),
            ExprKind::Negate(inner) | ExprKind::Not(inner) | ExprKind::IsMissing(inner) => vec![inner],
            ExprKind::Arithmetic(first, rest) => [&**first].into_iter().chain(rest.iter().map(|(_, e)| e)).collect(),
            ExprKind::Compare(_, sides) => sides.iter().collect(),
            ExprKind::Between(parts) => parts.iter().collect(),
            ExprKind::In(value, list) => [&**value].into_iter().chain(list).collect(),
        };
        parts.into_iter().for_each(|part| crate::limits::deeper(|| part.each_call(visit)));
    }
}

#[derive(Debug, Clone)]
pub enum Argument {
    Positional(Expr),
    Named(Name, Expr),
    By(Vec<Name>),
    Agg(Name),
    Where(Expr),
    Having(Expr),
}

impl Argument {
    pub fn aggregate(&self) -> Option<&Name> {
        if let Argument::Agg(name) = self { Some(name) } else { None }
    }

    pub fn positional(&self) -> Option<&Expr> {
        if let Argument::Positional(expr) = self { Some(expr) } else { None }
    }
}

/// What a column means to the metrics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// What really happened.
    Truth,
    /// What the model decided.
    Prediction,
    /// The model's score for the positive label.
    Score,
    /// A sampling weight.
    Weight,
    /// How many rows a row stands for.
    Frequency,
}

impl Role {
    pub(crate) const ALL: [Role; 5] = [Role::Truth, Role::Prediction, Role::Score, Role::Weight, Role::Frequency];

    /// Its name in a policy.
    pub fn name(self) -> &'static str {
        ["truth", "prediction", "score", "weight", "frequency"][self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Role> {
        Role::ALL.into_iter().find(|role| role.name() == name)
    }

    /// The columns that take this role when nothing declares it.
    pub(crate) fn conventional_names(self) -> &'static [&'static str] {
        match self {
            Role::Truth => &["truth", "y_true", "label", "target"],
            Role::Prediction => &["prediction", "y_pred", "predicted", "pred", "estimate"],
            Role::Score => &["score", "y_score", "probability"],
            Role::Weight | Role::Frequency => &[],
        }
    }
}

/// What a rule's verdict does to the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Blocks unless it passes.
    Require,
    /// Judged and shown; never blocks.
    Warn,
    /// Shown only.
    Report,
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
    /// The comment directly above it.
    pub documentation: String,
}

impl Statement {
    /// Its documentation on one line, without the fields if it is of the prelude.
    pub fn meaning(&self, is_built_in: bool) -> String {
        let is_field =
            |line: &&str| ["Formula: ", "Also called: ", "Paper: "].iter().any(|label| line.starts_with(label));
        self.documentation.lines().filter(|line| !(is_built_in && is_field(line))).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Debug, Clone)]
pub enum StatementKind {
    Data(String),
    Role(Role, Expr),
    Adverse,
    Positive(Expr),
    Classes(Vec<Expr>),
    Protected(Vec<Name>),
    Features(Vec<Expr>),
    Missing(Vec<Expr>),
    Where(Expr),
    Having(Expr),
    /// `None` is `confidence none`.
    Confidence(Option<Expr>),
    Definition(Definition),
    Import(String),
    Rule(Rule),
    Waiver(Waiver),
    /// A statement that did not parse, with the name it seems to declare.
    Broken(Option<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    Let,
    Group,
    Metric,
    Aggregate,
    Set,
}

#[derive(Debug, Clone)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub name: Name,
    pub parameters: Vec<(Name, Option<Expr>)>,
    /// One expression, or several for a set or an intersection.
    pub body: Vec<Expr>,
    pub within: Option<[Expr; 2]>,
    pub direction: Option<Direction>,
}

#[derive(Debug, Clone)]
pub struct Rule {
    pub level: Level,
    pub name: Option<Name>,
    pub expressions: Vec<Expr>,
    pub per: Vec<Name>,
    pub filters: Vec<Expr>,
    /// `Some(None)` is `confidence none`.
    pub confidence: Option<Option<Expr>>,
    pub because: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Waiver {
    pub rule: Name,
    pub until: Date,
    pub because: String,
}
