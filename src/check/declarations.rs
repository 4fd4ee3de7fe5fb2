//! What a program declares, each thing once.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::prelude::PRELUDE;
use super::program::{COMMAND_LINE, Program};
use super::row::Literal;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{Definition, DefinitionKind, Expr, ExprKind, Name, Rule, Statement, StatementKind, Waiver};
use crate::text;

/// Functions of metric expressions that the prelude does not define.
pub const FUNCTIONS: [&str; 9] = ["abs", "sqrt", "ln", "exp", "worst", "reference", "overall", "baseline", "rest"];

/// Something written in a file. The file is `None` for the prelude.
pub struct Written<'p, T: ?Sized> {
    pub file: Option<usize>,
    pub it: &'p T,
}

impl<T: ?Sized> Clone for Written<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T: ?Sized> Copy for Written<'_, T> {}
impl<T: ?Sized> PartialEq for Written<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.it, other.it)
    }
}
impl<T: ?Sized> Eq for Written<'_, T> {}
impl<T: ?Sized> std::hash::Hash for Written<'_, T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.it, state);
    }
}

/// What the policy says of labels.
#[derive(Debug, Clone, Default)]
pub struct Labels {
    pub positive: Option<Literal>,
    pub classes: Vec<Literal>,
    /// Where `positive` or `classes` is declared.
    pub span: Option<Span>,
    pub adverse: bool,
    /// Further spellings of a missing value.
    pub missing: Vec<Literal>,
}

impl Labels {
    /// Whether a `missing` statement lists the label that has this match key.
    pub fn lists_as_missing(&self, key: &str) -> bool {
        self.missing.iter().any(|missing| missing.key == key)
    }
}

#[derive(Default)]
pub struct Declarations<'p> {
    pub definitions: IndexMap<&'p str, Written<'p, Definition>>,
    /// The statement of each definition.
    pub statements: HashMap<&'p str, &'p Statement>,
    pub roles: [Option<Written<'p, Expr>>; 5],
    pub labels: Labels,
    pub protected: Vec<Written<'p, Name>>,
    pub features: Option<Written<'p, [Expr]>>,
    pub filters: Vec<Written<'p, Expr>>,
    pub havings: Vec<Written<'p, Expr>>,
    /// Each file's default.
    pub confidence: HashMap<usize, &'p Expr>,
    pub rules: Vec<(Written<'p, Rule>, &'p Span)>,
    pub waivers: HashMap<&'p str, &'p Waiver>,
    /// Names that statements which did not parse seem to declare.
    pub broken: HashSet<&'p str>,
}

/// The label that an expression spells out, if that is all it is. A number keeps the digits as written.
pub fn literal(expr: &Expr) -> Option<Literal> {
    match &expr.kind {
        ExprKind::Text(text) => Some(Literal::new(text, true)),
        ExprKind::Flag(flag) => Some(Literal::new(&flag.to_string(), false)),
        ExprKind::Number(number) => Some(match expr.span.text() {
            digits if digits.parse::<f64>().is_ok() => Literal::new(digits, false),
            _ => Literal::new(&number.to_string(), false),
        }),
        ExprKind::Negate(inner) if matches!(inner.kind, ExprKind::Number(_)) => {
            literal(inner).map(|digits| Literal::new(&format!("-{}", digits.text), false))
        }
        _ => None,
    }
}

/// Reports the second declaration of each thing.
struct Once<'d> {
    first: HashMap<String, Span>,
    diagnostics: &'d mut Vec<Diagnostic>,
}

impl Once<'_> {
    fn declare(&mut self, what: String, span: &Span) -> bool {
        let Some(first) = self.first.get(&what) else {
            return self.first.insert(what, span.clone()).is_none();
        };
        let place = format!("line {} of {}", first.position().0, first.file.name);
        let diagnostic = match span.file.name == COMMAND_LINE {
            true => Diagnostic::error("duplicate", format!("the policy declares {what}, so the command line cannot"))
                .help(format!("drop `{}`, or change {place}", span.text())),
            false => Diagnostic::error("duplicate", format!("{what} is declared twice"))
                .help(format!("the first is on {place}")),
        };
        self.diagnostics.push(diagnostic.at(span));
        false
    }
}

impl<'p> Declarations<'p> {
    pub fn gather(program: &'p Program, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut all = Declarations::default();
        let mut once = Once { first: HashMap::new(), diagnostics };
        for &(index, ref statement) in &program.statements {
            let (file, span) = (Some(index), &statement.span);
            let mut declare = |what: &str| once.declare(what.to_owned(), span);
            match &statement.kind {
                StatementKind::Data(_) => drop(declare("`data`")),
                StatementKind::Role(role, it) if declare(&format!("the role `{}`", role.name())) => {
                    all.roles[*role as usize] = Some(Written { file, it });
                }
                StatementKind::Adverse => all.labels.adverse |= declare("`positive is adverse`"),
                StatementKind::Positive(label) if declare("`positive` or `classes`") => {
                    (all.labels.positive, all.labels.span) = (literal(label), Some(label.span.clone()));
                }
                StatementKind::Classes(labels) if declare("`positive` or `classes`") => {
                    (all.labels.classes, all.labels.span) = (classes(labels, &mut once), Some(span.clone()));
                }
                StatementKind::Features(it) if declare("`features`") => all.features = Some(Written { file, it }),
                StatementKind::Confidence(level) if declare(&format!("`confidence` of {}", span.file.name)) => {
                    all.confidence.extend(level.as_ref().map(|level| (index, level)));
                }
                StatementKind::Protected(names) => all.protected.extend(names.iter().map(|it| Written { file, it })),
                StatementKind::Missing(spellings) => all.labels.missing.extend(spellings.iter().filter_map(literal)),
                StatementKind::Where(it) => all.filters.push(Written { file, it }),
                StatementKind::Having(it) => all.havings.push(Written { file, it }),
                StatementKind::Definition(it) => {
                    all.statements.entry(&it.name.text).or_insert(statement);
                    all.define(Written { file, it }, &mut once);
                }
                StatementKind::Rule(it) => {
                    it.name.iter().for_each(|name| _ = once.declare(format!("the rule `{}`", name.text), &name.span));
                    all.rules.push((Written { file, it }, span));
                }
                StatementKind::Broken(name) => all.broken.extend(name.as_deref()),
                _ => {}
            }
        }
        for statement in program.added_rules.iter() {
            if let StatementKind::Rule(it) = &statement.kind {
                all.rules.push((Written { file: None, it }, &statement.span));
            }
        }
        for (file, statement) in &program.statements {
            if let StatementKind::Waiver(waiver) = &statement.kind {
                all.waive(waiver, program, *file, &mut once);
            }
        }
        if all.rules.is_empty() && !program.incomplete {
            let help = "add one, such as `require equal_opportunity(by sex) < 0.05;`";
            diagnostics.push(Diagnostic::error("no-rule", "the policy has no rule").help(help));
        }
        all
    }

    fn define(&mut self, definition: Written<'p, Definition>, once: &mut Once) {
        let Definition { name, kind, parameters, .. } = definition.it;
        if !once.declare(format!("the name `{}`", name.text), &name.span) {
            return;
        }
        self.definitions.insert(&name.text, definition);
        for (parameter, _) in parameters {
            once.declare(format!("the parameter `{}` of `{}`", parameter.text, name.text), &parameter.span);
        }
        if *kind != DefinitionKind::Group && builtin_names().any(|builtin| builtin == name.text) {
            let warning = Diagnostic::warning("shadowing", format!("`{}` hides the built-in of that name", name.text));
            once.diagnostics.push(warning.at(&name.span).help("other built-ins still use the original; rename yours"));
        }
    }

    fn waive(&mut self, waiver: &'p Waiver, program: &Program, file: usize, once: &mut Once) {
        let Name { text: name, span, .. } = &waiver.rule;
        let visible =
            self.rules.iter().filter(|(rule, _)| rule.file.is_some_and(|f| program.files[file].sees.contains(&f)));
        let mut names = visible.filter_map(|(rule, _)| rule.it.name.as_ref()).map(|name| name.text.as_str());
        if names.clone().any(|known| known == name) {
            once.declare(format!("the waiver of `{name}`"), span);
            self.waivers.insert(name, waiver);
        } else if !self.broken.contains(name.as_str()) {
            let help = text::suggestion(name, &mut names)
                .unwrap_or_else(|| format!("give the rule that name: `require {name}: ...`"));
            once.diagnostics.push(
                Diagnostic::error("unknown-name", format!("there is no rule `{name}` to waive")).at(span).help(help),
            );
        }
    }
}

fn classes(labels: &[Expr], once: &mut Once) -> Vec<Literal> {
    if let [only] = labels {
        let error = Diagnostic::error("labels", "`classes` needs at least two labels").at(&only.span);
        once.diagnostics.push(error.help("list them all, or name the positive one with `positive`"));
    }
    let distinct = labels.iter().filter_map(|label| {
        literal(label).filter(|class| once.declare(format!("the class `{}`", class.key), &label.span))
    });
    distinct.collect()
}

/// The built-in names that a policy can use.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    PRELUDE.names().chain(FUNCTIONS)
}
