//! The reference of built-in metrics and aggregates, read from the prelude that defines them.

use crate::check::prelude::PRELUDE;
use crate::check::program::Program;
use crate::ops::Direction;
use crate::syntax::ast::{Definition, DefinitionKind, Statement};
use crate::syntax::one_line;

/// The entry of one built-in.
#[derive(Debug, Clone)]
pub struct Builtin {
    /// Its name.
    pub name: &'static str,
    /// Its name with its parameters and their defaults.
    pub signature: String,
    /// The heading that it stands under.
    pub section: &'static str,
    /// What it means.
    pub meaning: String,
    /// Its formula, range, direction, other names and paper, where it has them.
    pub facts: Vec<(&'static str, String)>,
}

/// The names of all built-ins, in the order of the reference.
pub fn names() -> impl Iterator<Item = &'static str> {
    PRELUDE.names()
}

/// The entry of a built-in.
pub fn get(name: &str) -> Option<Builtin> {
    let (definition, statement) = PRELUDE.get(name).filter(|_| !name.starts_with('_'))?;
    let field =
        |label: &str| statement.documentation.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
    let formula = field("Formula").map_or_else(|| one_line(definition.body[0].span.text()), str::to_owned);
    let (range, direction) = range_and_direction(definition);
    let direction =
        direction.map_or("neither direction is better".into(), |direction| format!("{} is better", direction.word()));
    let facts = [
        ("Formula", Some(formula)),
        ("Range", range),
        ("Direction", Some(direction)),
        ("Also called", field("Also called").map(str::to_owned)),
        ("Paper", field("Paper").map(str::to_owned)),
    ];
    let parameters = definition.parameters.iter().map(|(name, default)| match default {
        Some(default) => format!("{}={}", name.text, default.span.text()),
        None => name.text.clone(),
    });
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    Some(Builtin {
        name: &definition.name.text,
        signature: if parameters.is_empty() { name.to_owned() } else { format!("{name}({parameters})") },
        section: section(statement),
        meaning: statement.meaning(true),
        facts: facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect(),
    })
}

fn section(statement: &Statement) -> &'static str {
    let before = &PRELUDE.file.text[..statement.span.range.start];
    before.lines().rev().find_map(|line| line.strip_prefix("## ")).unwrap_or_default()
}

/// What checking makes of a call, so that the reference says what the checker enforces.
fn range_and_direction(definition: &Definition) -> (Option<String>, Option<Direction>) {
    if definition.kind == DefinitionKind::Aggregate {
        return (None, definition.direction);
    }
    let argument = if definition.parameters.iter().any(|(_, default)| default.is_none()) { "x, " } else { "" };
    let checked = ["", ", against=1"].into_iter().find_map(|against| {
        crate::check::check(
            &Program::from_text(&format!("report {}({argument}by g{against})", definition.name.text)),
            None,
        )
        .ok()
    });
    let Some(graph) = checked else { return (None, None) };
    let (_, value) = &graph.rules[0].items[0].values[0];
    let range = match graph
        .nodes
        .bounds(value.node)
        .ends()
        .map(|end| Some((end * 1e3).round() / 1e3 + 0.0).filter(|end| end.is_finite()))
    {
        [Some(low), Some(high)] => format!("{low} to {high}"),
        [Some(low), None] => format!("{low} or more"),
        [None, Some(high)] => format!("{high} or less"),
        [None, None] => "any number".into(),
    };
    (Some(range), value.direction)
}

/// The whole reference as Markdown. This is `docs/metrics.md`.
pub fn markdown() -> String {
    let mut text = String::from(
        "# Metrics\n\n\
         `fairpolicy metrics --markdown` writes this page from `grammar/prelude.fair`, which defines the metrics. \
         `fairpolicy metrics NAME` shows one entry.\n\n\
         Every metric takes the [clauses of a call](language.md#calls), such as `by` and `where`. \
         All are weighted except `rows` and `share`, and the significance tests and `bias_score`, which refuse a `weight`.\n\
         A division by zero is undefined, never 0.\n",
    );
    let mut section = "";
    for builtin in names().filter_map(get) {
        if std::mem::replace(&mut section, builtin.section) != builtin.section {
            text += &format!("\n## {section}\n");
        }
        text += &format!("\n### `{}`\n\n{}\n\n", builtin.signature, builtin.meaning);
        for (label, value) in &builtin.facts {
            text +=
                &if *label == "Formula" { format!("- {label}: `{value}`\n") } else { format!("- {label}: {value}\n") };
        }
    }
    text
}
