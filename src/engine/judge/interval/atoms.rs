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
    let factors: Vec<Option<RowId>> = leaves.iter().map(|(id, _)| run.plan.leaves[id].formula).collect();
    let filters = leaves.iter().flat_map(|(_, leaf)| leaf.filters.iter().copied());
    let formulas: Vec<RowId> =
        factors.iter().flatten().copied().chain(filters).collect::<BTreeSet<_>>().into_iter().collect();

    let [fixed, varying] = fixed_and_varying(stratum, dataset, leaves);

    let [contexts, seen] = [&fixed, &varying].map(|keys| Partition::new([Some(sheet), None], [cells, &[]], keys));
    let contexts_len = if cells.is_empty() { 0 } else { contexts.len };
    let outcomes = outcomes(stratum, &varying, &seen);
    let len = contexts_len * outcomes.len();
    let of_fixed = contexts.ranks.iter().map(|ranks| (0..len).map(|at| ranks[at / outcomes.len()]).collect());
    let of_varying = (0..varying.len()).map(|key| (0..len).map(|at| outcomes[at % outcomes.len()][key]).collect());
    let ranks: Vec<Vec<u32>> = of_fixed.chain(of_varying).collect();
    // A key that is given twice takes the later ranks.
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

/// The keys that make contexts, and those that take every value in each. A key that one leaf holds fixed may be in
/// doubt for another, and is then in both.
fn fixed_and_varying(stratum: &Stratum, dataset: Dataset, leaves: &[(NodeId, &Leaf)]) -> [Vec<RowId>; 2] {
    let (run, rows) = (stratum.run, &stratum.run.graph.rows);
    let keys_of = |formulas: Vec<RowId>| -> BTreeSet<RowId> {
        formulas.into_iter().flat_map(|formula| rows.keys_of(formula).unwrap_or_default()).collect()
    };
    let held_by = |&(id, leaf): &(NodeId, &Leaf)| {
        let splits = leaf.arguments().into_iter().filter(|&argument| rows.kind(argument) == Kind::Flag);
        let splits = splits.filter(|_| matches!(leaf.measure, Measure::Relative(_)));
        let mut held = keys_of(splits.chain(run.plan.leaves[&id].group_filters.clone()).collect());
        held.extend(run.keys(&leaf.by));
        held
    };
    // A row of the group "a" cannot meet `g == "b"`.
    let settles = |held: &BTreeSet<RowId>, key: RowId| {
        let is_held = |column| held.iter().any(|&own| rows[rows.unlabelled(own)] == Row::Column(column));
        held.contains(&key) || rows.columns([key]).all(is_held)
    };
    let of_population = &keys_of(stratum.rule.filters.clone()) | &run.keys(&stratum.rule.per).into_iter().collect();
    let (mut fixed, mut varying) = (BTreeSet::from_iter(leaves.iter().flat_map(held_by)), BTreeSet::new());
    let of_all = &fixed | &of_population;
    for pair @ (id, leaf) in leaves {
        let of_own = &held_by(pair) | &of_population;
        let read = keys_of(leaf.filters.iter().copied().chain(run.plan.leaves[id].formula).collect());
        let is_open =
            |&key: &RowId| !settles(&of_own, key) && (rows.kind(key) == Kind::Flag || is_classified(run.graph, key));
        let (open, closed): (Vec<_>, Vec<_>) = read.into_iter().partition(is_open);
        let (shared, free): (Vec<_>, Vec<_>) = open.into_iter().partition(|&key| settles(&of_all, key));
        let are_seen = shared.is_empty() || has_every_value(stratum, dataset, (*id, leaf), &shared);
        fixed.extend(closed.iter().chain(&shared));
        varying.extend(free.into_iter().chain(shared.into_iter().filter(|_| !are_seen)));
    }
    [fixed, varying].map(Vec::from_iter)
}

/// Whether each group of a leaf has rows with each combination of these keys.
fn has_every_value(stratum: &Stratum, dataset: Dataset, (id, leaf): (NodeId, &Leaf), keys: &[RowId]) -> bool {
    let (run, (sheet, cells)) = (stratum.run, stratum.population.side(dataset));
    let seen = Partition::new([Some(sheet), None], [cells, &[]], &[keys, &run.keys(&leaf.by)].concat());
    let whole = (0..seen.len).filter(|&part| seen.key(part).take(keys.len()).all(|rank| rank != NO_LABEL));
    let values = keys.iter().map(|&key| run.catalog.labels(key).shown.len());
    whole.count() == values.fold(stratum.groups(id).partition.len, usize::saturating_mul)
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
