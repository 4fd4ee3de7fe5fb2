//! Sorts a stratum's cells into disjoint sets that no leaf of an expression tells apart, and adds the sets that
//! are empty in this sample but need not be in the next.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use crate::check::node::{Dataset, Leaf, Measure, NodeId};
use crate::check::row::{Kind, Row, RowId};
use crate::engine::judge::catalog::{NO_LABEL, is_classified};
use crate::engine::judge::partition::Partition;
use crate::engine::judge::sheet;
use crate::engine::judge::stratum::Stratum;

/// Past this many combinations of outcomes, only some are varied further.
const MOST_OUTCOMES: usize = 4096;

pub struct Atom {
    /// Atoms of one context are in the same groups, and differ only in their outcomes.
    pub context: usize,
    pub cells: Vec<u32>,
    /// For each leaf, the group that the atom is in and the factor with which it counts there.
    pub parts: Vec<Option<(usize, f64)>>,
}

pub fn atoms(stratum: &Stratum, dataset: Dataset, leaves: &[(NodeId, &Leaf)]) -> Vec<Atom> {
    let (run, (sheet, cells)) = (stratum.run, stratum.population.side(dataset));
    let rows = &run.graph.rows;
    let keys_of = |formulas: &[RowId]| -> BTreeSet<RowId> {
        formulas.iter().flat_map(|&f| rows.keys_of(f).unwrap_or_default()).collect()
    };
    // For each leaf: its factor if it has one, the outcome that splits its rows if it has one, and its filters.
    let factors: Vec<Option<RowId>> = leaves.iter().map(|(id, _)| run.plan.leaves[id].formula).collect();
    let splits = leaves
        .iter()
        .filter(|(_, leaf)| matches!(leaf.measure, Measure::Relative(_)))
        .flat_map(|(_, leaf)| leaf.arguments());
    let splits: Vec<RowId> = splits.filter(|&argument| rows.kind(argument) == Kind::Flag).collect();
    let filters = leaves.iter().flat_map(|(_, leaf)| leaf.filters.iter().copied());
    let formulas: Vec<RowId> =
        factors.iter().flatten().copied().chain(filters).collect::<BTreeSet<_>>().into_iter().collect();

    let of_groups: Vec<RowId> = leaves.iter().flat_map(|(id, _)| run.plan.leaves[id].group_filters.clone()).collect();
    let mut fixed = keys_of(&[&of_groups[..], &splits].concat());
    fixed.extend(leaves.iter().flat_map(|(_, leaf)| run.keys(&leaf.by)));
    let of_population: BTreeSet<RowId> =
        keys_of(&stratum.rule.filters).into_iter().chain(run.keys(&stratum.rule.per)).collect();
    // A row of the group "a" cannot meet `g == "b"`.
    let labelled = fixed.iter().chain(&of_population).map(|&key| &rows[rows.unlabelled(key)]);
    let settled: BTreeSet<usize> =
        labelled.filter_map(|row| if let Row::Column(column) = *row { Some(column) } else { None }).collect();
    let can_vary = |key: &RowId| {
        !fixed.contains(key)
            && !of_population.contains(key)
            && !rows.columns([*key]).all(|column| settled.contains(&column))
            && (rows.kind(*key) == Kind::Flag || is_classified(run.graph, *key))
    };
    let (varying, others): (Vec<RowId>, Vec<RowId>) = keys_of(&formulas).into_iter().partition(can_vary);
    let fixed: Vec<RowId> = others.into_iter().chain(fixed.clone()).collect::<BTreeSet<_>>().into_iter().collect();

    let [contexts, seen] = [&fixed, &varying].map(|keys| Partition::new([Some(sheet), None], [cells, &[]], keys));
    let contexts_len = if cells.is_empty() { 0 } else { contexts.len };
    let outcomes = outcomes(stratum, &varying, &seen);
    let len = contexts_len * outcomes.len();
    let of_fixed = contexts.ranks.iter().map(|ranks| (0..len).map(|at| ranks[at / outcomes.len()]).collect());
    let of_varying = (0..varying.len()).map(|key| (0..len).map(|at| outcomes[at % outcomes.len()][key]).collect());
    let ranks: Vec<Vec<u32>> = of_fixed.chain(of_varying).collect();
    let values = sheet::evaluate(run.graph, &run.catalog, &[&fixed[..], &varying].concat(), &ranks, len, &formulas);
    let value = |formula: &RowId, at: usize| values[formulas.partition_point(|known| known < formula)][at];

    let mut members: Vec<Vec<usize>> = vec![Vec::new(); contexts_len];
    contexts.parts[0].iter().enumerate().for_each(|(place, &context)| members[context as usize].push(place));
    let parts: Vec<&[u32]> =
        leaves.iter().map(|(id, _)| &stratum.groups(*id).partition.parts[dataset as usize][..]).collect();
    let mut atoms = Vec::new();
    for (context, members) in members.iter().enumerate() {
        let mut alike: IndexMap<Vec<u64>, Vec<u32>, foldhash::fast::RandomState> = IndexMap::default();
        let signature = |at: usize| {
            let factor = |((_, leaf), factor): (&(NodeId, &Leaf), &Option<RowId>)| {
                let factor = factor.as_ref().map_or(1.0, |factor| value(factor, at));
                if leaf.filters.iter().all(|filter| value(filter, at) == 1.0) && factor.is_finite() {
                    factor + 0.0
                } else {
                    0.0
                }
                .to_bits()
            };
            leaves.iter().zip(&factors).map(factor).collect()
        };
        let mut atom_of = |outcome: usize| {
            let entry = alike.entry(signature(context * outcomes.len() + outcome));
            (entry.index(), entry.or_default()).0
        };
        let atom_of: Vec<usize> = (0..outcomes.len()).map(&mut atom_of).collect();
        members.iter().for_each(|&place| alike[atom_of[seen.parts[0][place] as usize]].push(cells[place]));
        for (factors, cells) in alike {
            let part =
                |(bits, parts): (u64, &&[u32])| (bits != 0).then(|| (parts[members[0]] as usize, f64::from_bits(bits)));
            atoms.push(Atom { context, cells, parts: factors.into_iter().zip(&parts).map(part).collect() });
        }
    }
    atoms.retain(|atom| atom.parts.iter().any(Option::is_some));
    atoms
}

/// The combinations of these keys that a row could have, starting with those that were seen.
fn outcomes(stratum: &Stratum, keys: &[RowId], seen: &Partition) -> IndexSet<Vec<u32>> {
    let (graph, catalog) = (stratum.run.graph, &stratum.run.catalog);
    // Tests of the same column depend on each other, so they vary together.
    let mut blocks: Vec<(BTreeSet<usize>, Vec<usize>)> = Vec::new();
    for (place, &key) in keys.iter().enumerate() {
        let mut block = (graph.rows.columns([key]).collect::<BTreeSet<_>>(), vec![place]);
        for (columns, places) in
            blocks.extract_if(.., |(columns, _)| !columns.is_disjoint(&block.0)).collect::<Vec<_>>()
        {
            block.0.extend(columns);
            block.1.extend(places);
        }
        blocks.push(block);
    }
    let mut outcomes: IndexSet<Vec<u32>> = (0..seen.len).map(|part| seen.key(part).collect()).collect();
    for (_, places) in blocks {
        let pattern = |outcome: &Vec<u32>| places.iter().map(|&place| outcome[place]).collect::<Vec<u32>>();
        let mut patterns: BTreeSet<Vec<u32>> =
            outcomes.iter().map(pattern).filter(|pattern| !pattern.contains(&NO_LABEL)).collect();
        for (own, &place) in places.iter().enumerate() {
            let unseen = (0..catalog.labels(keys[place]).shown.len() as u32)
                .filter(|&rank| patterns.iter().all(|pattern| pattern[own] != rank));
            let changed = |rank: u32| {
                patterns.iter().take(16).map(move |pattern| [&pattern[..own], &[rank], &pattern[own + 1..]].concat())
            };
            patterns.extend(unseen.flat_map(changed).collect::<Vec<_>>());
        }
        for known in 0..outcomes.len().min(MOST_OUTCOMES / patterns.len().max(1)).max(seen.len.min(1)) {
            for pattern in &patterns {
                let mut outcome = outcomes[known].clone();
                places.iter().zip(pattern).for_each(|(&place, &rank)| outcome[place] = rank);
                outcomes.insert(outcome);
            }
        }
    }
    outcomes
}
