//! What a table's names and values tell of its columns.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::words::{self, has_word};
use crate::check::columns::{has_conventional_name, missing_column};
use crate::diagnostic::Diagnostic;
use crate::engine::Profile;
use crate::{Defaults, Role, text};

const MOST_GROUPS: usize = 20;
const MOST_FEATURES: usize = 40;

pub struct Known<'a> {
    pub profiles: &'a [Profile],
    pub roles: BTreeMap<Role, &'a Profile>,
    /// Whether the truth was found by its labels rather than its name.
    pub is_truth_inferred: bool,
    /// The columns that are named like protected ones, with the name that templates use for each, if any.
    pub protected: Vec<(&'static str, &'a Profile)>,
    /// Those that are named like weights, if none was given.
    pub weights: Vec<&'a Profile>,
    pub features: Vec<&'a Profile>,
    pub is_regression: bool,
}

/// A name with a backtick or a line break cannot be written in a policy.
fn is_usable(profile: &Profile) -> bool {
    !profile.is_unusable && !profile.name.contains(['`', '\n', '\r'])
}

fn has_few_labels(profile: &Profile) -> bool {
    !profile.has_fractions && (2..=MOST_GROUPS).contains(&profile.labels.len())
}

/// Whether a protected column can be compared by its values as they are.
pub fn makes_groups(profile: &Profile) -> bool {
    has_few_labels(profile) || profile.has_text && !profile.has_many_labels && profile.labels.len() > 1
}

pub fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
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
        let protected = Vec::from_iter(words::PROTECTED.iter().flat_map(|&(name, words)| {
            rest.iter().filter(move |profile| has_word(&profile.name, words)).map(move |&profile| (name, profile))
        }));
        let is_weight = |profile: &&Profile| {
            has_word(&profile.name, words::WEIGHT) && !profile.has_text && !roles.contains_key(&Role::Weight)
        };
        let is_feature = |profile: &&Profile| {
            let is_identifier = profile.has_many_labels
                && (profile.has_text || !profile.repeats && !profile.has_fractions)
                || has_word(&profile.name, words::IDENTIFIER);
            let is_protected = protected.iter().any(|(name, own)| own.name == profile.name && *name != "age");
            !(is_identifier || is_protected || is_weight(profile) || has_word(&profile.name, words::OUTPUT))
        };
        let features = rest.iter().copied().filter(is_feature).take(MOST_FEATURES).collect();
        let weights = rest.iter().copied().filter(is_weight).collect();
        Ok(Known { profiles, roles, is_truth_inferred: twin.is_some(), protected, weights, features, is_regression })
    }

    pub fn role(&self, role: Role) -> Option<&'a Profile> {
        self.roles.get(&role).copied()
    }

    /// The columns of a few labels that have no role.
    pub fn candidates(&self) -> impl Iterator<Item = &'a Profile> {
        self.profiles.iter().filter(|profile| {
            is_usable(profile) && has_few_labels(profile) && self.roles.values().all(|taken| taken.name != profile.name)
        })
    }

    /// Whether no name says what to compare by. An age may be that of an account.
    pub fn lacks_groups(&self) -> bool {
        !self.protected.iter().any(|(name, profile)| *name != "age" && makes_groups(profile))
    }

    /// The protected columns that make groups.
    pub fn groups(&self) -> IndexSet<&'a str> {
        let groups = self.protected.iter().filter(|(_, profile)| makes_groups(profile));
        groups.map(|(_, profile)| profile.name.as_str()).collect()
    }
}
