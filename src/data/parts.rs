//! Packs the pieces of all files into parts: the units of work, each with one state.

use std::iter;
use std::ops::ControlFlow;

use arrow_array::RecordBatch;

use super::error::Problem;
use super::guard;
use super::limits::Sizes;
use super::selection::Selection;
use super::table::{Emit, Halt, Piece, Pieces, Scan};

/// A file of at most this share of a part is opened by the thread that reads it, so a folder of them runs in parallel.
const SMALL_FILE_SHARE: f64 = 0.25;

/// Consecutive pieces, each with the index of its file.
#[derive(Default)]
pub struct Part<'a> {
    pub bytes: u64,
    pieces: Vec<(usize, Piece<'a>)>,
}

/// A part that was read without an error.
pub struct Done {
    /// How many rows came from which file.
    pub rows: Vec<(usize, u64)>,
    pub flow: ControlFlow<()>,
}

impl Part<'_> {
    pub fn read(
        self,
        selections: &[Selection],
        update: &mut dyn FnMut(&RecordBatch) -> ControlFlow<()>,
    ) -> Result<Done, (usize, Problem)> {
        let mut rows = Vec::new();
        for (file, piece) in self.pieces {
            let mut count = 0;
            let emit: &mut Emit = &mut |arrays, batch_rows| {
                if batch_rows == 0 {
                    return Ok(());
                }
                let batch = selections[file].assemble(&arrays, batch_rows)?;
                count += batch_rows as u64;
                guard::calling_back(|| update(&batch)).continue_value().ok_or(Halt::Stopped)
            };
            let outcome = guard::reading(|| (piece.read)(emit));
            rows.push((file, count));
            match outcome {
                Ok(()) => {}
                Err(Halt::Stopped) => return Ok(Done { rows, flow: ControlFlow::Break(()) }),
                Err(Halt::Failed(problem)) => return Err((file, problem)),
            }
        }
        Ok(Done { rows, flow: ControlFlow::Continue(()) })
    }
}

/// The parts of the whole table, made as they are asked for.
pub fn split<'a>(selections: &'a [Selection], sizes: Sizes) -> impl Iterator<Item = Part<'a>> + Send {
    let mut pieces = selections.iter().enumerate().flat_map(move |(file, selection)| {
        let bytes = selection.file.bytes;
        let share = bytes as f64 / sizes.part_bytes as f64;
        let pieces: Box<dyn Iterator<Item = Piece> + Send> = if share <= SMALL_FILE_SHARE && selections.len() > 1 {
            let read = move |emit: &mut Emit| pieces_of(selection, sizes).try_for_each(|piece| (piece.read)(emit));
            Box::new(iter::once(Piece { bytes, share, read: Box::new(read) }))
        } else {
            Box::new(pieces_of(selection, sizes))
        };
        pieces.map(move |piece| (file, piece))
    });
    iter::from_fn(move || {
        let (mut part, mut filled) = (Part::default(), 0.0);
        // Pieces cut to the size of a part come out a little under it, and must not be paired up.
        while filled < 0.75
            && let Some((file, piece)) = pieces.next()
        {
            filled += piece.share;
            part.bytes += piece.bytes;
            part.pieces.push((file, piece));
        }
        (!part.pieces.is_empty()).then_some(part)
    })
}

/// One file's pieces. A failure to cut becomes a last piece that fails, so it is reported in its turn. Otherwise the
/// last piece has no rows and accounts for the bytes that the others did not.
fn pieces_of<'a>(selection: &'a Selection, sizes: Sizes) -> impl Iterator<Item = Piece<'a>> + Send {
    let scan = Scan { path: &selection.file.path, columns: &selection.columns, sizes };
    let opened = guard::reading(|| selection.table.pieces(scan));
    let mut remaining: Option<Pieces> = Some(opened.unwrap_or_else(|problem| Box::new(iter::once(Err(problem)))));
    let mut bytes_left = selection.file.bytes;
    iter::from_fn(move || {
        let pieces = remaining.as_mut()?;
        let ending = match guard::reading(|| pieces.next().transpose()) {
            Ok(Some(piece)) => {
                let bytes = piece.bytes.min(bytes_left);
                bytes_left -= bytes;
                return Some(Piece { bytes, ..piece });
            }
            Ok(None) => Ok(()),
            Err(problem) => Err(Halt::Failed(problem)),
        };
        remaining = None;
        Some(Piece { bytes: bytes_left, share: 0.0, read: Box::new(|_| ending) })
    })
}
