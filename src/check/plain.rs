//! A rule in plain words, for readers who do not know the language.

use indexmap::IndexMap;

use super::checker::Checker;
use super::declarations::Written;
use super::prelude::PRELUDE;
use super::{Item, Term};
use crate::ops::{Comparator, Logic};
use crate::syntax::ast::{self, Argument, DefinitionKind, Expr, ExprKind, Level, Name, StatementKind};
use crate::syntax::one_line;
use crate::{limits, text};

fn source(expr: &Expr) -> String {
    one_line(expr.span.text())
}

fn names(names: &[Name]) -> String {
    names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(" and ")
}

impl<'p> Checker<'p> {
    pub fn in_plain_words(&self, rule: &ast::Rule, items: &[Item], confidence: Option<f64>) -> String {
        let what = rule.expressions.iter().map(|expr| self.words(expr, items)).collect::<Vec<_>>().join("; ");
        let mut sentence = match rule.level {
            Level::Require => format!("Blocks the release unless {what}"),
            Level::Warn => format!("Warns unless {what}"),
            Level::Report => format!("Shows {what}"),
        };
        let is_grouped = items.iter().flat_map(Item::roots).any(|root| !self.nodes.by(root).is_empty());
        let clauses = [
            (is_grouped && rule.level != Level::Report).then(|| "for every group".to_owned()),
            items.iter().any(|item| item.values[0].0.is_some()).then(|| "for each class".to_owned()),
            (!rule.per.is_empty()).then(|| format!("separately for each {}", names(&rule.per))),
            (!rule.filters.is_empty()).then(|| {
                format!("among rows where {}", rule.filters.iter().map(source).collect::<Vec<_>>().join(" and "))
            }),
            confidence.map(|level| format!("with {}% confidence", text::constant(level * 100.0))),
        ];
        sentence.extend(clauses.into_iter().flatten().map(|clause| format!(", {clause}")));
        sentence + "."
    }

    fn words(&self, expr: &Expr, items: &[Item]) -> String {
        let words = |expr: &Expr| limits::deeper(|| self.words(expr, items));
        match &expr.kind {
            ExprKind::Logic(op, parts) => {
                let part = |part: &Expr| {
                    if matches!(part.kind, ExprKind::Logic(..)) { format!("({})", words(part)) } else { words(part) }
                };
                parts.iter().map(part).collect::<Vec<_>>().join(if *op == Logic::And { " and " } else { " or " })
            }
            ExprKind::Not(inner) => format!("it is not so that ({})", words(inner)),
            ExprKind::Between(parts) => {
                format!("{} is from {} to {}", words(&parts[0]), words(&parts[1]), words(&parts[2]))
            }
            ExprKind::Compare(comparator, sides) => {
                let relation = match comparator {
                    Comparator::Less => "below",
                    Comparator::AtMost => "at most",
                    Comparator::Greater => "above",
                    Comparator::AtLeast => "at least",
                    Comparator::Equal => "exactly",
                    Comparator::Unequal => "not",
                };
                format!("{} is {relation} {}", words(&sides[0]), words(&sides[1]))
            }
            ExprKind::Call(name, arguments) if arguments.iter().all(|argument| argument.positional().is_none()) => {
                let mut sides = items
                    .iter()
                    .flat_map(|item| &item.values[0].1.comparisons)
                    .flat_map(|comparison| &comparison.sides);
                match sides
                    .find(|(_, span)| span.range == expr.span.range)
                    .and_then(|(node, _)| self.nodes.constant(*node))
                {
                    Some(constant) => format!("{} ({})", text::constant(constant), name.text),
                    None => call_in_words(name, arguments),
                }
            }
            _ => source(expr),
        }
    }

    /// The metrics and aggregates that a rule names, each with what its definition says of it.
    pub fn terms(&self, rule: Written<'p, ast::Rule>) -> Vec<Term> {
        let (mut pending, mut terms) = (vec![(rule.file, &rule.it.expressions[..])], IndexMap::new());
        while let Some((file, exprs)) = pending.pop() {
            let mut named: Vec<&Name> = Vec::new();
            for expr in exprs {
                expr.each_call(&mut |name, arguments| {
                    named.push(name);
                    named.extend(arguments.iter().filter_map(Argument::aggregate));
                });
            }
            for definition in named.into_iter().filter_map(|name| self.lookup(&name.text, file)) {
                let (name, kind) = (&definition.it.name.text, definition.it.kind);
                let statement = match definition.file {
                    None => PRELUDE.get(name).map(|(_, statement)| statement),
                    Some(_) => self.declared.statements.get(name.as_str()).copied(),
                };
                let Some(statement) = statement
                    .filter(|_| kind != DefinitionKind::Let && !name.starts_with('_') && !terms.contains_key(name))
                else {
                    continue;
                };
                // A built-in that is written in others is explained by them, down to the counts that a table shows.
                let is_transparent = kind == DefinitionKind::Set
                    || definition.file.is_none() && !statement.documentation.contains("Formula: ");
                pending.extend(is_transparent.then_some((definition.file, &definition.it.body[..])));
                let meaning = Some(statement.meaning(definition.file.is_none())).filter(|meaning| !meaning.is_empty());
                let meaning =
                    meaning.unwrap_or_else(|| format!("Defined in the policy: {}.", one_line(statement.span.text())));
                let direction = definition.it.direction.map_or_default(|d| format!(" A {} value is better.", d.word()));
                terms.insert(name.clone(), meaning + &direction);
            }
        }
        terms.into_iter().map(|(name, meaning)| Term { name, meaning }).collect()
    }

    /// The user's own definitions, as they are written.
    pub fn definitions(&self) -> Vec<super::Definition> {
        let definitions = self
            .program
            .statements
            .iter()
            .filter(|(_, statement)| matches!(statement.kind, StatementKind::Definition(_)));
        definitions
            .map(|(_, statement)| super::Definition {
                text: one_line(statement.span.text()),
                meaning: statement.meaning(false),
            })
            .collect()
    }
}

fn call_in_words(name: &Name, arguments: &[Argument]) -> String {
    let (mut by, mut details) = (String::new(), Vec::new());
    for argument in arguments {
        match argument {
            Argument::By(columns) => by = format!(" by {}", names(columns)),
            Argument::Agg(aggregate) => {
                details.push(format!("taking the {} over the groups", aggregate.text.replace('_', " ")))
            }
            Argument::Where(filter) => details.push(format!("on rows where {}", source(filter))),
            Argument::Having(condition) => details.push(format!("for groups with {}", source(condition))),
            Argument::Named(name, value) if name.text == "against" => {
                details.push(format!("against {}", source(value)))
            }
            Argument::Named(name, value) => details.push(format!("with {} = {}", name.text, source(value))),
            Argument::Positional(_) => {}
        }
    }
    let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    format!("{}{by}{details}", name.text.replace('_', " "))
}
