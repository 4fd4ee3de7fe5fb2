//! What a table's names and values tell of its columns, and the statements that say so.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::Starter;
use crate::check::columns::{has_conventional_name, missing_column};
use crate::diagnostic::Diagnostic;
use crate::engine::Profile;
use crate::syntax::{self, quoted};
use crate::{Defaults, Role, text};

/// Words in the names of protected columns. The first three are the names that templates use.
const PROTECTED: [(&str, &[&str]); 4] = [
    ("sex", &["sex", "gender", "female", "male"]),
    ("race", &["race", "ethnicity", "ethnic", "hispanic"]),
    ("age", &["age"]),
    (
        "",
        &[
            "religion",
            "disability",
            "disabled",
            "nationality",
            "national origin",
            "citizenship",
            "orientation",
            "pregnant",
            "veteran",
        ],
    ),
];
const MOST_GROUPS: usize = 20;
const MOST_FEATURES: usize = 40;

pub struct Known<'a> {
    profiles: &'a [Profile],
    roles: BTreeMap<Role, &'a Profile>,
    /// The truth, if it was found by its labels rather than its name.
    is_truth_inferred: bool,
    /// With the name that templates use for each, if any.
    protected: Vec<(&'static str, &'a Profile)>,
    /// Those that are named like protected columns, and whose values make no groups.
    ungrouped: Vec<&'a Profile>,
    pub features: Vec<&'a Profile>,
    pub is_regression: bool,
}

/// A column as the starter must write it, which defines the roles and `tolerance` itself.
pub fn as_name(column: &str) -> String {
    syntax::as_column(column, column == "tolerance")
}

/// A column such as `0`, `1`, `2+` must be declared a category.
fn as_feature(profile: &Profile) -> String {
    let is_figure =
        |label: &String| label.contains(|c: char| c.is_ascii_digit()) && !label.contains(char::is_alphabetic);
    let name = as_name(&profile.name);
    if profile.has_text && profile.labels.keys().any(is_figure) { format!("text({name})") } else { name }
}

fn has_word(profile: &Profile, words: &[&str]) -> bool {
    let name = format!(" {} ", text::fold(&profile.name).replace(|c: char| !c.is_alphanumeric(), " "));
    words.iter().any(|word| name.contains(&format!(" {word} ")))
}

/// A name with a backtick or a line break cannot be written in a policy.
fn is_usable(profile: &Profile) -> bool {
    !profile.is_unusable && !profile.name.contains(['`', '\n', '\r'])
}

fn has_few_labels(profile: &Profile) -> bool {
    !profile.has_fractions && (2..=MOST_GROUPS).contains(&profile.labels.len())
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn names<'a>(profiles: impl Iterator<Item = &'a Profile>) -> String {
    let names = text::quoted_list(profiles.map(|profile| &profile.name));
    if names.is_empty() { names } else { format!(" Candidates: {names}.") }
}

impl<'a> Known<'a> {
    pub fn new(profiles: &'a [Profile], given: &Defaults) -> Result<Self, Diagnostic> {
        let (mut roles, headers): (BTreeMap<Role, &Profile>, Vec<String>) =
            (BTreeMap::new(), profiles.iter().map(|p| p.name.clone()).collect());
        for (role, column) in &given.roles {
            let found = text::find_header(column, &headers)
                .map_err(|miss| missing_column(column, miss, &headers, std::iter::empty()))?;
            roles.insert(*role, &profiles[found]);
        }
        let free = |roles: &BTreeMap<Role, &Profile>| {
            profiles
                .iter()
                .filter(|profile| is_usable(profile) && roles.values().all(|taken| taken.name != profile.name))
                .collect::<Vec<_>>()
        };
        for role in Role::ALL {
            let named = only(free(&roles).into_iter().filter(|profile| has_conventional_name(&profile.name, role)));
            roles.extend(named.filter(|_| !roles.contains_key(&role)).map(|profile| (role, profile)));
        }
        // A prediction of fractions beside a truth of labels is a score that has no threshold yet.
        let is_numeric = |role: Role| {
            roles
                .get(&role)
                .map(|profile: &&Profile| profile.has_fractions || profile.has_many_labels && !profile.has_text)
        };
        let is_regression = is_numeric(Role::Prediction) == Some(true) && is_numeric(Role::Truth) == Some(true);
        if let Some(score) = roles
            .get(&Role::Prediction)
            .copied()
            .filter(|_| is_numeric(Role::Prediction) == Some(true) && !is_regression)
        {
            roles.remove(&Role::Prediction);
            roles.entry(Role::Score).or_insert(score);
        }
        let prediction =
            roles.get(&Role::Prediction).filter(|prediction| prediction.has_text && !roles.contains_key(&Role::Truth));
        let twin = prediction.and_then(|prediction| {
            only(free(&roles).into_iter().filter(|other| other.labels.keys().eq(prediction.labels.keys())))
        });
        roles.extend(twin.map(|twin| (Role::Truth, twin)));

        let rest = free(&roles);
        let fits = |&(name, profile): &(&str, &Profile)| {
            name == "age" && !profile.has_text
                || !profile.has_fractions && !profile.has_many_labels && profile.labels.len() > 1
        };
        let named = PROTECTED.iter().flat_map(|&(name, words)| {
            rest.iter().filter(move |profile| has_word(profile, words)).map(move |&profile| (name, profile))
        });
        let (protected, ungrouped): (Vec<_>, Vec<_>) = named.clone().partition(fits);
        let is_feature = |profile: &&&Profile| {
            let is_identifier = profile.has_many_labels
                && (profile.has_text || !profile.repeats && !profile.has_fractions)
                || has_word(profile, &["id", "index"]);
            let is_output =
                has_word(profile, &["prob", "proba", "probability", "logit", "pred", "prediction", "predicted"]);
            !is_identifier && !is_output && !named.clone().any(|(name, own)| own.name == profile.name && name != "age")
        };
        let features = rest.iter().filter(is_feature).copied().take(MOST_FEATURES).collect();
        let ungrouped = ungrouped.into_iter().map(|(_, profile)| profile).collect();
        Ok(Known { profiles, roles, is_truth_inferred: twin.is_some(), protected, ungrouped, features, is_regression })
    }

    pub fn role(&self, role: Role) -> Option<&'a Profile> {
        self.roles.get(&role).copied()
    }

    fn candidates(&self) -> impl Iterator<Item = &'a Profile> {
        self.profiles.iter().filter(|profile| {
            is_usable(profile) && has_few_labels(profile) && self.roles.values().all(|taken| taken.name != profile.name)
        })
    }

    /// The columns to compare groups by: the protected ones, else the first that could be.
    pub fn groups(&self) -> IndexSet<String> {
        let mut groups: Vec<&Profile> = self
            .protected
            .iter()
            .filter(|(name, profile)| *name != "age" || profile.has_text)
            .map(|(_, p)| *p)
            .collect();
        if groups.is_empty() {
            groups.extend(self.candidates().min_by_key(|profile| !profile.has_text));
        }
        groups.into_iter().map(|profile| profile.name.clone()).collect()
    }

    /// Writes what describes the data. `rules` are those of a template, if there is one.
    pub fn declare(&self, starter: &mut Starter, given: &Defaults, rules: Option<&str>) {
        for (role, profile) in &self.roles {
            if *role == Role::Truth && self.is_truth_inferred {
                starter.comment("This is the only other column with the prediction's labels. Check that it is what really happened.");
            }
            let column = if profile.name == role.name() { profile.name.clone() } else { as_name(&profile.name) };
            starter.line(format!("{} {column};", role.name()));
        }
        for (role, what) in [(Role::Truth, "what really happened"), (Role::Prediction, "the model's decision")] {
            if let Some(profile) = self.role(role) {
                if profile.has_missing {
                    starter.choose(format!(
                        "what to do with rows that have no {}. For now they are left out.",
                        role.name()
                    ));
                    starter.line(format!("where {} is not missing;", role.name()));
                }
            } else if let (Role::Prediction, Some(_)) = (role, self.role(Role::Score)) {
                starter.choose("the score from which the model's decision is positive.");
                starter.comment("prediction score >= 0.5;");
            } else {
                starter.choose(format!("the column that holds {what}, if there is one.{}", names(self.candidates())));
                starter.comment(format!("{} COLUMN;", role.name()));
            }
        }
        self.declare_labels(starter, given);
        match rules {
            Some(rules) => self.declare_template_names(starter, rules),
            None if self.protected.iter().all(|(_, profile)| !self.groups().contains(&profile.name)) => {
                starter.choose(format!("the protected columns, after each `by` below.{}", names(self.candidates())));
            }
            None => {}
        }
        for profile in &self.ungrouped {
            let why = if profile.labels.len() < 2 { "fewer than two labels" } else { "fractions or very many labels" };
            starter.choose(format!("how to compare groups by `{}`, whose first rows have {why}.", profile.name));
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

    fn declare_labels(&self, starter: &mut Starter, given: &Defaults) {
        let roles = [Role::Truth, Role::Prediction]
            .into_iter()
            .filter_map(|role| self.role(role))
            .filter(|_| !self.is_regression);
        let labels: BTreeMap<&String, &String> = roles.flat_map(|profile| &profile.labels).collect();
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
        if !self.is_regression {
            starter.comment("If being predicted positive harms a person, as a denial or a fraud flag does, add: positive is adverse;");
        }
    }

    /// Maps the data's columns onto the names that a template's rules use.
    fn declare_template_names(&self, starter: &mut Starter, rules: &str) {
        let code = rules.lines().flat_map(|line| line.split(['#', '"']).next());
        let words: Vec<&str> = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
        for (name, _) in PROTECTED.iter().filter(|(name, _)| !name.is_empty() && words.contains(name)) {
            match self.protected.iter().find(|(own, _)| own == name) {
                _ if self.profiles.iter().any(|profile| text::fold(&profile.name) == *name) => {}
                Some((_, profile)) => starter.line(format!("group {name} = {};", as_name(&profile.name))),
                None => {
                    starter.choose(format!("the column that holds {name}, or remove the rules that use it."));
                    starter.comment(format!("group {name} = COLUMN;"));
                }
            }
        }
    }
}
