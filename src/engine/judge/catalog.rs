//! Merges spellings into labels, and puts each key's labels in order.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use rayon::prelude::*;

use crate::check::Graph;
use crate::check::row::{Kind, Reading, Row, RowId, bin_labels};
use crate::diagnostic::Diagnostic;
use crate::engine::scan::State;
use crate::engine::scan::arrays::may_mark_missing;
use crate::engine::scan::table::{FIRST_LABEL, MISSING};
use crate::engine::scan::values::{Labels, Texts, UNKNOWN, Values};
use crate::plan::Plan;
use crate::stats::order::step;
use crate::{syntax, text};

/// The rank of a missing value, which comes last.
pub const NO_LABEL: u32 = u32::MAX;

/// Fewer labels than this are not worth handing to another thread.
const LEAST_SHARED: usize = 4096;

/// The labels of one key. A label's rank is its place in this order.
pub struct KeyLabels {
    pub shown: Vec<Arc<str>>,
    texts: Arc<Texts>,
    by_match_key: OnceLock<HashMap<String, u32>>,
    /// For each data set, the rank of each spelling's code.
    ranks: [Vec<u32>; 2],
}

pub struct Catalog {
    keys: HashMap<RowId, KeyLabels>,
    pub notes: Vec<Diagnostic>,
}

/// One way in which a label is written.
#[derive(Clone, Copy)]
struct Spelling<'a> {
    text: &'a str,
    dataset: usize,
    code: u32,
    rows: f64,
}

impl Catalog {
    pub fn new(plan: &Plan, states: [Option<&State>; 2]) -> Catalog {
        let mut spellings: IndexMap<RowId, (usize, Vec<Spelling>)> = IndexMap::new();
        for (dataset, (scan, state)) in plan.scans.iter().zip(states).enumerate() {
            let (Some(scan), Some(state)) = (scan, state) else { continue };
            // All tables but the first hold the same rows, so any that has a key can count its spellings.
            for (plan, table) in scan.tables.iter().zip(&state.tables).rev() {
                for (place, &key) in plan.keys.iter().enumerate() {
                    let (counted, found) = spellings.entry(key).or_default();
                    if std::mem::replace(counted, dataset + 1) == dataset + 1 {
                        continue;
                    }
                    let mut rows = vec![0.0; state.spellings.codes()];
                    (0..table.len()).for_each(|cell| rows[table.key(plan, cell)[place] as usize] += table.rows[cell]);
                    let used = (0..).zip(rows).skip(FIRST_LABEL as usize).filter(|(_, rows)| *rows > 0.0);
                    found.extend(used.map(|(code, rows)| Spelling {
                        text: state.spellings.text(code),
                        dataset,
                        code,
                        rows,
                    }));
                }
            }
        }
        let (graph, mut notes) = (&plan.graph, Vec::new());
        let codes = states.map(|state| state.map_or(0, |state| state.spellings.codes()));
        let keys = spellings
            .into_iter()
            .map(|(key, (_, spellings))| (key, KeyLabels::new(graph, key, spellings, codes, &mut notes)));
        Catalog { keys: keys.collect(), notes }
    }

    pub fn labels(&self, key: RowId) -> &KeyLabels {
        &self.keys[&key]
    }

    /// A key's values, given their ranks.
    pub fn values(&self, graph: &Graph, key: RowId, ranks: &[u32]) -> Values {
        if graph.rows.kind(key) == Kind::Flag {
            return ranks.iter().map(|&rank| rank.min(u32::from(UNKNOWN)) as u8).collect::<Vec<u8>>().into();
        }
        let KeyLabels { shown, texts, .. } = self.labels(key);
        Values::Labels(Labels {
            codes: ranks.iter().map(|&rank| rank.min(shown.len() as u32)).collect(),
            texts: texts.clone(),
        })
    }
}

impl KeyLabels {
    fn new<'a>(
        graph: &'a Graph,
        key: RowId,
        mut spellings: Vec<Spelling<'a>>,
        codes: [usize; 2],
        notes: &mut Vec<Diagnostic>,
    ) -> KeyLabels {
        let mut ranks = codes.map(|codes| vec![NO_LABEL; if spellings.is_empty() { MISSING as usize } else { codes }]);
        if graph.rows.kind(key) == Kind::Flag {
            let shown = ["false", "true"];
            return KeyLabels {
                shown: shown.map(Arc::from).into(),
                texts: Texts::then_missing(shown),
                by_match_key: OnceLock::new(),
                ranks: [vec![0, 1], vec![0, 1]],
            };
        }
        // A declared class is a label even if no row has it, since an interval allows for rows that were not seen.
        let classes = graph.labels.classes.iter().filter(|_| is_classified(graph, key));
        let declared = classes.map(|class| Spelling { text: &class.text, dataset: 0, code: MISSING, rows: 0.0 });
        // One file may hold a flag as `true` and another as 1.
        let is_flag = |spelling: &Spelling| matches!(&*text::match_key(spelling.text), "0" | "1");
        let key_of = if spellings.iter().all(is_flag) { text::match_key } else { text::label_key };
        spellings.extend(declared);
        let keyed: Vec<(String, Spelling)> =
            spellings.into_par_iter().with_min_len(LEAST_SHARED).map(|s| (key_of(s.text), s)).collect();
        let ordered = in_order(&keyed, &graph.rows[graph.rows.unlabelled(key)]);
        let is_same = |a: &Placed, b: &Placed| a.place == b.place && a.key == b.key;
        let (mut spelt, mut merged) = (Vec::with_capacity(ordered.len()), Vec::new());
        spelt.extend(ordered.chunk_by(is_same));
        let shown: Vec<Arc<str>> =
            spelt.par_iter().with_min_len(LEAST_SHARED).map(|label| commonest(label).into()).collect();
        for (rank, label) in (0..).zip(spelt) {
            let used = || label.iter().map(|placed| placed.spelling).filter(|spelling| spelling.rows > 0.0);
            used().for_each(|spelling| ranks[spelling.dataset][spelling.code as usize] = rank);
            if label.len() > 1
                && used().any(|spelling| spelling.text != label[0].spelling.text)
                && used().any(|spelling| text::number_label(spelling.text).is_none())
            {
                let texts: std::collections::BTreeSet<&str> = used().map(|spelling| spelling.text).collect();
                merged.push(text::quoted_list(texts));
            }
        }
        if let Some(example) = merged.first() {
            let (origin, others) = (graph.rows.origin(key), merged.len() as u64 - 1);
            let others = if others == 0 {
                String::new()
            } else {
                format!(", and those of {}", text::counted(others, "other label"))
            };
            let message =
                format!("in `{}`, the spellings {example} were merged{others}", syntax::one_line(origin.text()));
            notes.push(Diagnostic::note("merged-spellings", message).at(origin));
        }
        let labels = KeyLabels { texts: Texts::then_missing(&shown), by_match_key: OnceLock::new(), shown, ranks };
        let twin = |(key, odd): &(String, Spelling<'a>)| Some((labels.find(&text::tidied_key(key)?)?, odd.text));
        if let Some((twin, odd)) = keyed.par_iter().with_min_len(LEAST_SHARED).filter_map(twin).min() {
            let (origin, twin) = (graph.rows.origin(key), &labels.shown[twin as usize]);
            let message =
                format!("in `{}`, `{odd}` and `{twin}` look alike but are two labels", syntax::one_line(origin.text()));
            notes.push(
                Diagnostic::warning("similar-labels", message)
                    .at(origin)
                    .help("if they are one, mend the data or join them in a `group` with `if`"),
            );
        }
        labels
    }

    pub fn rank(&self, dataset: usize, code: u32) -> u32 {
        self.ranks[dataset].get(code as usize).copied().unwrap_or(NO_LABEL)
    }

    /// Whether a rank is that of a label, and not of one that seems to mark a missing value.
    pub fn is_real(&self, rank: u32) -> bool {
        // Beside another code such as `EU`, `NA` is one too.
        let is_code = |label: &Arc<str>| label.len() == 2 && label.bytes().all(|byte| byte.is_ascii_uppercase());
        let are_codes = || self.shown.len() > 1 && self.shown.iter().all(is_code);
        self.shown.get(rank as usize).is_some_and(|label| !may_mark_missing(label) || are_codes())
    }

    /// The rank of the label that has this match key.
    pub fn find(&self, key: &str) -> Option<u32> {
        let ranked =
            || self.shown.iter().enumerate().rev().map(|(rank, label)| (text::match_key(label), rank as u32)).collect();
        self.by_match_key.get_or_init(ranked).get(key).copied()
    }
}

pub fn is_classified(graph: &Graph, key: RowId) -> bool {
    graph
        .rows
        .ids()
        .any(|id| matches!(graph.rows[id], Row::Role(_, Reading::Classes(Some(labels)), _) if labels == key))
}

struct Placed<'a> {
    /// Most comparisons are settled by this, without reading the key from elsewhere in memory.
    place: u128,
    key: &'a str,
    spelling: Spelling<'a>,
}

/// Sorts spellings by their keys: as bins, else as numbers if all are, else as text.
fn in_order<'a>(keyed: &'a [(String, Spelling)], source: &Row) -> Vec<Placed<'a>> {
    let bins = if let Row::Bins(_, edges) = source { bin_labels(edges) } else { Vec::new() };
    let bins: HashMap<String, u128> = bins.iter().map(|label| text::label_key(label)).zip(0..).collect();
    let are_numbers = keyed.iter().all(|(key, _)| text::number_label(key).is_some());
    let place = |key: &str| match bins.get(key) {
        Some(&bin) => bin,
        None if are_numbers => step(key.parse().unwrap_or(0.0)).abs_diff(i64::MIN).into(),
        None => {
            let (mut start, length) = ([0; 16], key.len().min(16));
            start[..length].copy_from_slice(&key.as_bytes()[..length]);
            u128::from_be_bytes(start)
        }
    };
    let placed = keyed.par_iter().with_min_len(LEAST_SHARED);
    let mut placed: Vec<Placed> =
        placed.map(|(key, spelling)| Placed { place: place(key), key, spelling: *spelling }).collect();
    // Whole numbers above 2^53 share a float.
    let exactly = |key: &'a str| (are_numbers.then(|| key.parse::<i128>().ok()), key);
    placed.par_sort_unstable_by(|a, b| a.place.cmp(&b.place).then_with(|| exactly(a.key).cmp(&exactly(b.key))));
    placed
}

/// The commonest way in which a label is shown, with ties going to the first by code point.
fn commonest(label: &[Placed]) -> String {
    if let [only] = label {
        return text::display_label(only.spelling.text);
    }
    let mut rows = std::collections::BTreeMap::<String, f64>::new();
    for Placed { spelling, .. } in label {
        *rows.entry(text::display_label(spelling.text)).or_default() += spelling.rows;
    }
    rows.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(shown, _)| shown).unwrap_or_default()
}
