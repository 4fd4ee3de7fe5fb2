//! The parts of an outcome that the language defines, in a form that can be compared.

use std::collections::BTreeSet;

use fairpolicy::outcome::{Group, RuleOutcome, RuleResult};
use fairpolicy::{Outcome, Verdict};

/// A group's labels as they are shown. `None` is a missing one.
pub type Shown = Vec<Option<String>>;

#[derive(Debug)]
pub struct Summary {
    pub verdict: Verdict,
    pub rules: Vec<RuleSummary>,
    /// The language does not say whether a baseline's rows count towards the commonest spelling.
    pub has_open_spelling: bool,
    /// Whether such a call spoils a pass depends on where it stands, which the evaluator does not follow.
    pub has_thin_call: bool,
}

#[derive(Debug, Default)]
pub struct RuleSummary {
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// The language does not say which groups an `and` or `or` lists when one side has none left.
    pub has_open_listing: bool,
    /// Strata, and the groups left out of them.
    pub excluded: BTreeSet<(Shown, Shown)>,
}

#[derive(Debug)]
pub struct Finding {
    pub per: Shown,
    pub class: Option<String>,
    pub group: Shown,
    pub value: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub verdict: Option<Verdict>,
}

fn shown(group: &Group) -> Shown {
    group.labels.iter().map(|label| label.as_deref().map(String::from)).collect()
}

impl From<&Outcome> for Summary {
    fn from(outcome: &Outcome) -> Summary {
        let finding = |result: &RuleResult| Finding {
            per: shown(&result.per),
            class: result.class.as_deref().map(String::from),
            group: shown(&result.group),
            value: result.value,
            interval: result.interval,
            verdict: result.verdict,
        };
        let rule = |rule: &RuleOutcome| RuleSummary {
            verdict: rule.verdict,
            findings: rule.results.iter().map(finding).collect(),
            has_open_listing: false,
            excluded: rule.excluded.iter().map(|left_out| (shown(&left_out.per), shown(&left_out.group))).collect(),
        };
        Summary { verdict: outcome.verdict, rules: outcome.rules.iter().map(rule).collect(), ..Summary::ERROR }
    }
}

fn are_close(a: Option<f64>, b: Option<f64>) -> bool {
    a == b || a.zip(b).is_some_and(|(a, b)| (a - b).is_finite() && (a - b).abs() <= 1e-9 * a.abs().max(1.0))
}

impl PartialEq for Finding {
    fn eq(&self, other: &Finding) -> bool {
        let end = |finding: &Finding, end: usize| finding.interval.map(|interval| interval[end]);
        (&self.per, &self.class, &self.group, self.verdict) == (&other.per, &other.class, &other.group, other.verdict)
            && are_close(self.value, other.value)
            && (0..2).all(|place| are_close(end(self, place), end(other, place)))
    }
}

impl Summary {
    pub const ERROR: Summary =
        Summary { verdict: Verdict::Error, rules: Vec::new(), has_open_spelling: false, has_thin_call: false };

    pub fn fold_labels(&mut self) {
        let fold = |labels: &Shown| labels.iter().map(|label| label.as_deref().map(str::to_lowercase)).collect();
        for rule in &mut self.rules {
            rule.excluded = rule.excluded.iter().map(|(per, group)| (fold(per), fold(group))).collect();
            for finding in &mut rule.findings {
                (finding.per, finding.group) = (fold(&finding.per), fold(&finding.group));
            }
        }
    }

    /// Whether `found` is undecided on a value that passes here.
    pub fn is_doubted_by(&self, found: &Summary) -> bool {
        let mut pairs =
            self.rules.iter().zip(&found.rules).flat_map(|(own, found)| own.findings.iter().zip(&found.findings));
        pairs.any(|(own, found)| {
            (own.verdict, found.verdict) == (Some(Verdict::Pass), Some(Verdict::Undecided))
                && are_close(own.value, found.value)
        })
    }

    /// The first place where `found` is not as expected.
    pub fn difference(&self, found: &Summary) -> Option<String> {
        for (index, (expected, found)) in self.rules.iter().zip(&found.rules).enumerate() {
            let places =
                0..if expected.has_open_listing { 0 } else { expected.findings.len().max(found.findings.len()) };
            let mut pairs = places.map(|place| (expected.findings.get(place), found.findings.get(place)));
            if let Some((expected, found)) = pairs.find(|(expected, found)| expected != found) {
                return Some(format!("r{index}: expected {expected:?}, found {found:?}"));
            }
            let [expected, found] = [expected, found].map(|rule| (rule.verdict, &rule.excluded));
            if expected != found {
                return Some(format!("r{index}: expected {expected:?}, found {found:?}"));
            }
        }
        let [expected, found] = [self, found].map(|summary| (summary.verdict, summary.rules.len()));
        (expected != found).then(|| format!("expected {expected:?}, found {found:?}"))
    }
}
