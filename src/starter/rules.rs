//! The rules of a first policy, and what the data makes of them.

use std::collections::HashSet;

use super::columns::Known;
use super::{RULES_MARK, Starter, as_name};
use crate::check::row::Row;
use crate::data::Source;
use crate::{Policy, Role};

/// Without a column that is named like a protected one, so many others get rules.
const MOST_GUESSES: usize = 10;

pub fn default_rules(starter: &mut Starter, known: &Known) {
    let (has_truth, has_prediction) = (known.role(Role::Truth).is_some(), known.role(Role::Prediction).is_some());
    let mut groups = known.groups();
    if known.lacks_groups() {
        groups.extend(known.candidates().take(MOST_GUESSES).map(|profile| profile.name.as_str()));
    }
    starter.comment("The limits are common starting points, not standards. Set your own.");
    starter.line("let tolerance = 10%;\n\n# A very small group can leave a rule undecided. To list such groups without judging them, add:\n# having rows >= 30;");
    let mut names = HashSet::new();
    for group in if groups.is_empty() { ["PROTECTED_COLUMN"].into() } else { groups } {
        let (mut name, column) =
            (group.replace(|c: char| as_name(&format!("_{c}")).starts_with('`'), "_"), as_name(group));
        while !names.insert(name.clone()) {
            name.push('_');
        }
        starter.line("");
        if known.is_regression {
            starter.line(format!("require error_by_{name}: mae(by {column}, agg ratio) >= 1 - tolerance\n  because \"The model is about as accurate for each group.\";"));
            starter.line(format!("require offset_by_{name}: mean_error(by {column}, agg range) <= mae / 2\n  because \"The model does not err upwards for one group and downwards for another.\";"));
            starter.line(format!("report mae(by {column}), mean_error(by {column});"));
        } else if !has_prediction && known.role(Role::Score).is_some() {
            starter.line(format!("require scoring_by_{name}: scoring_impact_ratio(by {column}) >= 0.8\n  because \"Each group scores above the median about as often.\";"));
        } else if has_truth {
            starter.line(format!("require opportunity_by_{name}: equal_opportunity(by {column}) < tolerance\n  because \"True cases are recognised as often in each group.\";"));
            starter.line(format!("require false_positives_by_{name}: fpr(by {column}, agg range) < tolerance\n  because \"Others are mistaken for true cases as rarely in each group.\";"));
            starter.line(format!(
                "warn parity_by_{name}: demographic_parity(by {column}) < tolerance;\nreport accuracy(by {column});"
            ));
        } else {
            starter.line(format!("require parity_by_{name}: demographic_parity(by {column}) < tolerance\n  because \"Each group gets each outcome about as often.\";"));
        }
    }
    if has_prediction && !known.is_regression && !known.features.is_empty() {
        starter.line("\n# Closing a gap between groups can make the model treat similar people differently, so watch both.\nreport consistency(k=5);");
    }
}

/// Only the rules that read the truth lose the rows without one. Those are often the rejected, whom parity must count.
pub fn leave_out_unknown_truths(starter: &mut Starter) {
    // What describes the data may still have a mistake that a choice will mend.
    let start = starter.text.rfind(RULES_MARK).unwrap_or(0);
    let Ok(graph) = crate::check::check(&Policy::from_text(&starter.text[start..]).program, None) else { return };
    for rule in graph.rules.iter().rev() {
        let inputs =
            rule.items.iter().flat_map(|item| item.leaves(&graph.nodes)).flat_map(|(_, leaf)| leaf.row_inputs());
        if graph.rows.reach(inputs).into_iter().any(|id| matches!(graph.rows[id], Row::Role(Role::Truth, ..))) {
            starter.text.insert_str(start + rule.span.range.end, "\n  where truth is not missing");
        }
    }
}

/// Comments out each `report` that the data cannot serve. A gate stays, since it must not pass unmeasured.
pub fn set_aside_reports(starter: &mut Starter, source: &Source) {
    // An unknown column is reported once, so it can take several rounds to find all that need it.
    loop {
        let policy = Policy::from_text(&starter.text);
        let Err(error) = policy.plan(source.headers()) else { return };
        let statement_of = |at: usize| {
            policy.program.statements.iter().map(|(_, statement)| &statement.span).find(|span| span.range.contains(&at))
        };
        let mut errors = error.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let in_report = errors.clone().find_map(|error| {
            Some((
                error,
                statement_of(error.span.as_ref()?.range.start).filter(|span| span.text().starts_with("report"))?,
            ))
        });
        let Some((error, report)) = in_report else {
            if let Some(error) = errors.next().filter(|_| starter.choices.is_empty()) {
                starter.choose(format!("what a gate needs: {}", error.message));
            }
            return;
        };
        let aside =
            format!("# Not yet: {}.\n# {}", crate::text::inert(&error.message), report.text().replace('\n', "\n# "));
        starter.text.replace_range(report.range.clone(), &aside);
    }
}
