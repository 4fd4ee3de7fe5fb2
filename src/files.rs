//! Writes files so that a reader sees the old one or the new one, and never part of either.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;

/// Whether a file that is already there may be replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    /// It may.
    Replace,
    /// It may not, and writing fails.
    Keep,
}

/// Where a path leads once links and `..` are followed, whether or not its end exists yet.
pub fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let found = absolute
        .ancestors()
        .find_map(|ancestor| Some((ancestor.canonicalize().ok()?, absolute.strip_prefix(ancestor).ok()?)));
    let Some((mut resolved, rest)) = found else { return absolute };
    for part in rest {
        if part == ".." { _ = resolved.pop() } else { resolved.push(part) }
    }
    resolved
}

/// Refuses an output that is one of these inputs, or lies in a folder or matches a glob among them.
pub fn refuse_inputs<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Diagnostic> {
    let target = resolved(output);
    let covers = |input: &&PathBuf| {
        // Standard input may be a file that the shell opened.
        let input = if **input == *"-" { Path::new("/dev/stdin") } else { input };
        let (input, is_glob) = (resolved(input), !input.exists());
        let pattern = input.to_str().filter(|_| is_glob).and_then(|pattern| glob::Pattern::new(pattern).ok());
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        target.starts_with(&input)
            || pattern.is_some_and(|pattern| target.ancestors().any(|path| pattern.matches_path_with(path, options)))
    };
    inputs.into_iter().find(covers).map_or(Ok(()), |input| {
        let message = format!("`{}` would be written over or into the input `{}`", output.display(), input.display());
        Err(Diagnostic::error("output", message).help("choose another path"))
    })
}

/// Writes a file through a temporary one beside it, making any folders on the way.
pub fn write(
    path: &Path,
    existing: Existing,
    content: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let fill = |file: &std::fs::File| {
        let mut out = BufWriter::new(file);
        content(&mut out).and_then(|()| out.flush())
    };
    let attempt = || {
        let old = std::fs::metadata(path).ok();
        // A device or a pipe cannot be replaced, and has nothing to lose.
        if existing == Existing::Replace && old.as_ref().is_some_and(|old| !old.is_file()) {
            return fill(&std::fs::OpenOptions::new().write(true).open(path)?);
        }
        let target = resolved(path);
        let folder = target.parent().unwrap_or(&target);
        std::fs::create_dir_all(folder)?;
        let draft = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
        fill(draft.as_file())?;
        draft.as_file().sync_all()?;
        if existing == Existing::Keep { draft.persist_noclobber(&target) } else { draft.persist(&target) }
            .map(drop)
            .map_err(|failed| failed.error)
    };
    attempt().map_err(|error| Diagnostic::error("output", format!("cannot write `{}`: {error}", path.display())))
}
