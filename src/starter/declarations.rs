//! The statements that describe the data, and the choices that it leaves open.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::columns::{Known, makes_groups, only};
use super::words::{self, has_word};
use super::{Starter, as_name};
use crate::engine::Profile;
use crate::syntax::quoted;
use crate::{Defaults, Role, text};

/// A column such as `0`, `1`, `2+` must be declared a category.
fn as_feature(profile: &Profile) -> String {
    let is_figure =
        |label: &String| label.contains(|c: char| c.is_ascii_digit()) && !label.contains(char::is_alphabetic);
    let name = as_name(&profile.name);
    if profile.has_text && profile.labels.keys().any(is_figure) { format!("text({name})") } else { name }
}

fn names<'a>(profiles: impl Iterator<Item = &'a Profile>) -> String {
    let names = text::quoted_list(profiles.map(|profile| &profile.name));
    if names.is_empty() { names } else { format!(" Candidates: {names}.") }
}

impl Known<'_> {
    /// `rules` are those of a template, if there is one.
    pub fn declare(&self, starter: &mut Starter, given: &Defaults, rules: Option<&str>) {
        self.declare_roles(starter);
        if !self.is_regression {
            self.declare_labels(starter, given);
        }
        match rules {
            Some(rules) => self.declare_template_names(starter, rules),
            None => self.ask_for_groups(starter),
        }
        if !self.features.is_empty() {
            starter.line(
                "\n# What makes two rows alike, for individual fairness. Keep only what should bear on the decision.",
            );
            let names: Vec<String> = self.features.iter().map(|profile| as_feature(profile)).collect();
            starter.line(format!(
                "features {};",
                names.chunks(6).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n  ")
            ));
        }
    }

    fn declare_roles(&self, starter: &mut Starter) {
        for (role, profile) in &self.roles {
            if *role == Role::Truth && self.is_truth_inferred {
                let name = &profile.name;
                starter.choose(format!(
                    "whether `{name}` is what really happened. It was taken for having the prediction's labels."
                ));
            }
            let column = if profile.name == role.name() { profile.name.clone() } else { as_name(&profile.name) };
            starter.line(format!("{} {column};", role.name()));
        }
        for (role, what) in [(Role::Truth, "what really happened"), (Role::Prediction, "the model's decision")] {
            match (role, self.role(role).map(|profile| profile.has_missing)) {
                (_, Some(false)) => {}
                (Role::Truth, Some(true)) => starter
                    .choose("what to do with rows that have no truth. For now the rules that read it leave them out."),
                (_, Some(true)) => {
                    starter.choose("what to do with rows that have no prediction. For now they are left out.");
                    starter.line("where prediction is not missing;");
                }
                (Role::Prediction, None) if self.role(Role::Score).is_some() => {
                    starter.choose("the score from which the model's decision is positive.");
                    starter.comment("prediction score >= 0.5;");
                }
                (_, None) => {
                    starter
                        .choose(format!("the column that holds {what}, if there is one.{}", names(self.candidates())));
                    starter.comment(format!("{} COLUMN;", role.name()));
                }
            }
        }
        if let Some(first) = self.weights.first() {
            starter.choose(format!("the sampling weight, if there is one.{}", names(self.weights.iter().copied())));
            starter.comment(format!("weight {};", as_name(&first.name)));
        }
    }

    fn declare_labels(&self, starter: &mut Starter, given: &Defaults) {
        let roles = [Role::Truth, Role::Prediction].into_iter().filter_map(|role| self.role(role));
        let labels: BTreeMap<&String, &String> = roles.clone().flat_map(|profile| &profile.labels).collect();
        let listed = labels.values().map(|label| quoted(label)).collect::<Vec<_>>();
        match &given.positive {
            Some(positive) => starter.line(format!("positive {};", quoted(positive))),
            None if labels.keys().all(|key| *key == "0" || *key == "1") => {}
            None => {
                starter.choose("the positive label: replace the `classes` line with one of these. Until then, rules must hold for each label.");
                listed.iter().take(2).for_each(|label| starter.comment(format!("positive {label};")));
                if listed.len() > 1 {
                    starter.line(format!("classes {};", listed.join(", ")));
                }
            }
        }
        let columns = roles.chain(self.role(Role::Score)).map(|profile| &profile.name);
        match given.positive.iter().chain(columns).find(|name| has_word(name, words::ADVERSE)) {
            Some(name) => {
                starter.choose(format!("whether being predicted positive harms a person, as `{name}` suggests."));
                starter.comment("positive is adverse;");
            }
            None => starter.comment(
                "If being predicted positive harms a person, as a denial or a fraud flag does, add: positive is adverse;",
            ),
        }
    }

    fn ask_for_groups(&self, starter: &mut Starter) {
        let groups = self.groups();
        if self.lacks_groups() {
            starter.choose(format!("the protected columns, after each `by` below.{}", names(self.candidates())));
        }
        for (_, Profile { name, labels, .. }) in self.protected.iter().filter(|(_, own)| !groups.contains(&*own.name)) {
            starter.choose(match labels.len() {
                ..2 => format!("how to compare groups by `{name}`, whose first rows have fewer than two labels."),
                _ => format!("how to group the many values of `{name}`, as with `bins`. No rule compares by it yet."),
            });
        }
    }

    /// Maps the data's columns onto the names that a template's rules use.
    fn declare_template_names(&self, starter: &mut Starter, rules: &str) {
        let code = rules.lines().flat_map(|line| line.split(['#', '"']).next());
        let used: Vec<&str> = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
        let mut others: IndexSet<&String> =
            IndexSet::from_iter(self.protected.iter().map(|&(_, profile)| &profile.name));
        for (name, _) in words::PROTECTED.iter().filter(|(name, _)| !name.is_empty() && used.contains(name)) {
            let alike = self.protected.iter().filter(|(own, _)| own == name).map(|&(_, profile)| profile);
            if let Some(exact) = self.profiles.iter().find(|profile| text::fold(&profile.name) == *name) {
                others.shift_remove(&exact.name);
                continue;
            }
            match only(alike.clone()).filter(|profile| *name == "age" || makes_groups(profile)) {
                Some(profile) => starter.line(format!("group {name} = {};", as_name(&profile.name))),
                None => {
                    let candidates = names(alike.clone());
                    starter
                        .choose(format!("the column that holds {name}, or remove the rules that use it.{candidates}"));
                    starter.comment(format!("group {name} = COLUMN;"));
                }
            }
            alike.for_each(|profile| _ = others.shift_remove(&profile.name));
        }
        if !others.is_empty() {
            let others = text::quoted_list(others);
            starter.choose(format!("whether to add rules for {others}, which this template does not compare by."));
        }
    }
}
