//! Finds a table's cell from the codes of its keys.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::values::gather;
use crate::vector;

const UNKNOWN: u32 = u32::MAX;
/// Fewer keys at once are not worth starting a grid for.
const MANY_KEYS: usize = 128;
/// A grid may have this many points for each cell, or key that is looked up.
const MOST_POINTS_PER_CELL: usize = 16;

/// Two ways to find cells. Each first catches up with the cells that were added without it.
#[derive(Default)]
pub struct Index {
    hashed: HashTable<u32>,
    grid: Grid,
}

/// The keys of a table's cells.
pub struct Keys<'a> {
    /// One cell after another.
    pub codes: &'a mut Vec<u32>,
    pub width: usize,
    pub cells: usize,
}

impl Keys<'_> {
    fn of(&self, cell: u32) -> impl Iterator<Item = u32> {
        self.codes[cell as usize * self.width..][..self.width].iter().copied()
    }

    fn add(&mut self, columns: &[Vec<u32>], place: usize) -> u32 {
        self.codes.extend(columns.iter().map(|column| column[place]));
        self.cells += 1;
        self.cells as u32 - 1
    }
}

/// By column, the keys of the cells from this one on.
pub fn columns_from(codes: &[u32], width: usize, cell: usize) -> Vec<Vec<u32>> {
    (0..width).map(|key| codes[cell * width..].chunks_exact(width).map(|own| own[key]).collect()).collect()
}

fn hash(key: impl Iterator<Item = u32>) -> u64 {
    key.fold(0, |hash, code| FixedState::default().hash_one(hash ^ u64::from(code)))
}

impl Index {
    /// The cell of each of `count` keys, which are given by column. New cells are numbered in the order in which they come.
    pub fn cells(&mut self, keys: &mut Keys, columns: &[Vec<u32>], count: usize) -> Vec<u32> {
        if (count >= MANY_KEYS || self.grid.cells > 0)
            && let Some(cells) = self.grid.cells(keys, columns, count)
        {
            return cells;
        }
        // Growing reads every key again, so it is done in few steps.
        self.hashed.reserve(count.max(keys.cells).saturating_sub(self.hashed.len()), |&cell| hash(keys.of(cell)));
        for cell in self.hashed.len() as u32..keys.cells as u32 {
            self.hashed.insert_unique(hash(keys.of(cell)), cell, |&cell| hash(keys.of(cell)));
        }
        let cell = |place: usize| {
            let key = || columns.iter().map(|column| column[place]);
            let entry = self.hashed.entry(hash(key()), |&cell| keys.of(cell).eq(key()), |&cell| hash(keys.of(cell)));
            *entry.or_insert_with(|| keys.add(columns, place)).get()
        };
        (0..count).map(cell).collect()
    }
}

/// A point for every combination of the keys' labels, so that a cell is found without hashing or comparing.
#[derive(Default)]
struct Grid {
    axes: Vec<Axis>,
    /// The cell at each point.
    points: Vec<u32>,
    /// How many cells it has been told of.
    cells: usize,
}

/// The codes of one key, numbered without gaps.
#[derive(Default)]
struct Axis {
    /// By code.
    places: Vec<u32>,
    len: u32,
}

/// The entry at each index. One that is unknown is made from the place where its index first comes.
fn look_up(entries: &mut [u32], indices: &[u32], mut new: impl FnMut(usize) -> u32) -> Vec<u32> {
    // In a loop of its own, many reads from memory can overlap.
    let mut found = gather(entries, indices);
    if vector::any(&found, |entry| entry == UNKNOWN) {
        for (place, entry) in found.iter_mut().enumerate().filter(|(_, entry)| **entry == UNKNOWN) {
            let own = &mut entries[indices[place] as usize];
            if *own == UNKNOWN {
                *own = new(place);
            }
            *entry = *own;
        }
    }
    found
}

impl Axis {
    fn take_in(&mut self, codes: &[u32]) -> Vec<u32> {
        self.places.resize(self.places.len().max(vector::fold(codes, 0, u32::max) as usize + 1), UNKNOWN);
        look_up(&mut self.places, codes, |_| {
            self.len += 1;
            self.len - 1
        })
    }

    fn bits(&self) -> u32 {
        self.len.next_power_of_two().ilog2()
    }
}

impl Grid {
    /// `None` if too few combinations occur to be worth a point for each.
    fn cells(&mut self, keys: &mut Keys, columns: &[Vec<u32>], count: usize) -> Option<Vec<u32>> {
        self.axes.resize_with(keys.width, Axis::default);
        let most = (MOST_POINTS_PER_CELL * (keys.cells + count)).ilog2().min(u32::BITS - 1);
        (self.bits() <= most).then_some(())?;
        let (wanted, mut untold) =
            (self.places(columns), self.places(&columns_from(keys.codes, keys.width, self.cells)));
        (self.bits() <= most).then_some(())?;
        if self.points.len() != 1 << self.bits() {
            if self.cells > 0 {
                untold = self.places(&columns_from(keys.codes, keys.width, 0));
            }
            (self.points, self.cells) = (vec![UNKNOWN; 1 << self.bits()], 0);
        }
        for (point, cell) in self.points_at(&untold, keys.cells - self.cells).into_iter().zip(self.cells as u32..) {
            self.points[point as usize] = cell;
        }

        let points = self.points_at(&wanted, count);
        let cells = look_up(&mut self.points, &points, |place| keys.add(columns, place));
        self.cells = keys.cells;
        Some(cells)
    }

    fn bits(&self) -> u32 {
        self.axes.iter().map(Axis::bits).sum()
    }

    fn places(&mut self, columns: &[Vec<u32>]) -> Vec<Vec<u32>> {
        self.axes.iter_mut().zip(columns).map(|(axis, codes)| axis.take_in(codes)).collect()
    }

    fn points_at(&self, places: &[Vec<u32>], count: usize) -> Vec<u32> {
        let mut points = vec![0; count];
        for (bits, places) in self.axes.iter().map(Axis::bits).zip(places) {
            vector::update(&mut points, places, move |point, place| point << bits | place);
        }
        points
    }
}

#[test]
fn cells_are_numbered_as_they_first_come_whichever_way_finds_them() {
    use rand::{RngExt, SeedableRng};
    let (mut random, mut index, mut codes) = (rand::rngs::SmallRng::seed_from_u64(1), Index::default(), Vec::new());
    let (mut keys, mut expected) = (Keys { codes: &mut codes, width: 2, cells: 0 }, indexmap::IndexSet::new());
    // Few keys, a grid, few keys in that, a grid that grows, one that would be too sparse, and enough cells to fill that.
    let batches = [(10, 9, false), (3000, 40, true), (50, 41, true), (3000, 60, true), (3000, 200, true)];
    for (count, labels, is_by_grid) in batches.into_iter().chain([(3000, 1000, false), (70_000, 1000, true)]) {
        let columns = [7, 1].map(|step| Vec::from_iter((0..count).map(|_| step * random.random_range(0..labels))));
        let numbers = (0..count).map(|place| expected.insert_full([columns[0][place], columns[1][place]]).0 as u32);
        assert_eq!(index.cells(&mut keys, &columns, count), Vec::from_iter(numbers));
        assert_eq!(index.grid.cells == keys.cells, is_by_grid, "{count} keys of {labels} labels");
    }
    assert_eq!(codes, Vec::from_iter(expected.into_iter().flatten()));
}
