//! A policy's files, with their imports followed.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, PolicyFile, Span};
use crate::syntax::ast::{Expr, ExprKind, Name, Role, Statement, StatementKind};
use crate::{limits, syntax};

/// What the command line says of the data, for a policy that does not say it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Defaults {
    /// The column for each role.
    pub roles: Vec<(Role, String)>,
    /// The positive label.
    pub positive: Option<String>,
}

/// All that a program was made from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bundle {
    root: Root,
    /// By the path that was asked for: the canonical one, and the text.
    files: IndexMap<PathBuf, (PathBuf, String)>,
    defaults: Vec<Defaults>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Root {
    Path(PathBuf),
    Text(String),
}

impl Default for Root {
    fn default() -> Self {
        Root::Text(String::new())
    }
}

#[derive(Clone)]
pub struct File {
    pub text: Arc<PolicyFile>,
    /// Itself and all that it imports, directly or not.
    pub sees: BTreeSet<usize>,
}

#[derive(Clone, Default)]
pub struct Program {
    /// The policy itself is the first.
    pub files: Vec<File>,
    /// With the file of each, in source order, an import's at its place.
    pub statements: Vec<(usize, Arc<Statement>)>,
    /// Rules that the product adds after them. They see the prelude alone, whatever the user has defined.
    pub added_rules: Arc<[Statement]>,
    /// What was found while reading.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether some statement or import could not be read, so that what seems absent may not be.
    pub incomplete: bool,
    pub bundle: Bundle,
    reads_files: bool,
    /// Each file by its canonical path, and whether its imports are still being read.
    read: IndexMap<PathBuf, (usize, bool)>,
}

pub fn read_policy(path: &Path) -> Result<Arc<PolicyFile>, Diagnostic> {
    Ok(PolicyFile::new(path.display().to_string(), Some(path.to_owned()), &read_text(path)?))
}

fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    let limit = limits::POLICY_BYTES as u64 + 1;
    std::fs::File::open(path)
        .and_then(|file| file.take(limit).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::error("unreadable-policy", format!("cannot read the policy `{name}`: {error}")))?;
    if bytes.len() > limits::POLICY_BYTES {
        return Err(too_long(&name));
    }
    String::from_utf8(bytes).map_err(|_| {
        Diagnostic::error("unreadable-policy", format!("the policy `{name}` is not UTF-8")).help("save it as UTF-8")
    })
}

fn too_long(name: &str) -> Diagnostic {
    Diagnostic::error("limit", format!("the policy `{name}` is larger than {} MiB", limits::POLICY_BYTES >> 20))
        .help("split it with `import`")
}

impl Program {
    pub fn from_path(path: &Path) -> Program {
        Self::new(Bundle { root: Root::Path(path.to_owned()), ..Bundle::default() }, true)
    }

    pub fn from_text(text: &str) -> Program {
        Self::new(Bundle { root: Root::Text(text.to_owned()), ..Bundle::default() }, true)
    }

    /// The same program again, without reading a file.
    pub fn from_bundle(mut bundle: Bundle) -> Program {
        let defaults = std::mem::take(&mut bundle.defaults);
        let mut program = Self::new(bundle, false);
        defaults.iter().for_each(|defaults| program.add_defaults(defaults));
        program
    }

    fn new(bundle: Bundle, reads_files: bool) -> Program {
        let (root, mut program) = (bundle.root.clone(), Program { bundle, reads_files, ..Program::default() });
        let found = match root {
            Root::Path(path) => program.load(&path).map(|(text, identity)| (text, Some(identity))),
            Root::Text(text) if text.len() <= limits::POLICY_BYTES => {
                Ok((PolicyFile::new("policy", None, &text), None))
            }
            Root::Text(_) => Err(too_long("policy")),
        };
        match found {
            Ok((text, identity)) => _ = program.add_file(text, identity, 0),
            Err(diagnostic) => program.give_up(diagnostic),
        }
        program
    }

    /// A file, and the canonical path by which it is known however it is reached.
    fn load(&mut self, path: &Path) -> Result<(Arc<PolicyFile>, PathBuf), Diagnostic> {
        if self.reads_files && !self.bundle.files.contains_key(path) {
            self.bundle
                .files
                .insert(path.to_owned(), (path.canonicalize().unwrap_or(path.to_owned()), read_text(path)?));
        }
        let lacking = || Diagnostic::error("unreadable-policy", format!("cannot read the policy `{}`", path.display()));
        let (identity, text) = self.bundle.files.get(path).ok_or_else(lacking)?;
        Ok((PolicyFile::new(path.display().to_string(), Some(path.to_owned()), text), identity.clone()))
    }

    fn give_up(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
        self.incomplete = true;
    }

    /// Where a path written in this file leads.
    pub fn relative_to(&self, file: usize, path: &str) -> PathBuf {
        self.files[file].text.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(path)
    }

    fn add_file(&mut self, text: Arc<PolicyFile>, canonical: Option<PathBuf>, depth: usize) -> usize {
        let file = self.files.len();

        self.files.push(File { text: Arc::clone(&text), sees: BTreeSet::from([file]) });
        self.read.extend(canonical.clone().map(|path| (path, (file, true))));
        for statement in syntax::parse(&text, &mut self.diagnostics) {
            if let StatementKind::Import(path) = &statement.kind {
                match self.import(&self.relative_to(file, path), &statement.span, depth + 1) {
                    Ok(imported) => {
                        let seen = self.files[imported].sees.clone();
                        self.files[file].sees.extend(seen);
                    }
                    Err(diagnostic) => self.give_up(diagnostic.at(&statement.span)),
                }
            }
            self.incomplete |= matches!(statement.kind, StatementKind::Broken(_));
            self.statements.push((file, Arc::new(statement)));
        }
        self.read.extend(canonical.map(|path| (path, (file, false))));
        file
    }

    fn import(&mut self, path: &Path, span: &Span, depth: usize) -> Result<usize, Diagnostic> {
        let known = self.bundle.files.get(path).and_then(|(identity, _)| self.read.get(identity)).copied();
        let loaded = if known.is_none() { Some(self.load(path)?) } else { None };
        match (known.or_else(|| self.read.get(&loaded.as_ref()?.1).copied()), loaded) {
            (Some((file, false)), _) => Ok(file),
            (Some(_), _) | (None, None) => {
                Err(Diagnostic::error("import-cycle", format!("`{}` imports itself", path.display()))
                    .help("move what the files share into a third one"))
            }
            _ if depth > limits::DEPTH => Err(syntax::too_deep("imports", span)),
            (None, Some((text, identity))) => Ok(self.add_file(text, Some(identity), depth)),
        }
    }

    /// Each option becomes a statement, so that one the policy also declares is declared twice.
    pub fn add_defaults(&mut self, defaults: &Defaults) {
        if self.files.is_empty() {
            return;
        }
        self.bundle.defaults.push(defaults.clone());
        let roles = defaults.roles.iter().map(|(role, column)| (Some(*role), column));
        for (role, value) in roles.chain(defaults.positive.iter().map(|label| (None, label))) {
            let option = format!("--{} {value}", role.map_or("positive", Role::name));
            let whole = Span::new(&PolicyFile::new(COMMAND_LINE, None, &option), 0..option.len());
            let span = Span::new(&whole.file, option.len() - value.len()..option.len());
            let kind = match role {
                Some(role) => {
                    let column = Name { text: value.clone(), quoted: true, span: span.clone() };
                    StatementKind::Role(role, Expr { kind: ExprKind::Call(column, Vec::new()), span })
                }
                None => StatementKind::Positive(Expr { kind: ExprKind::Text(value.clone()), span }),
            };
            self.statements.push((0, Arc::new(Statement { kind, span: whole, documentation: String::new() })));
        }
    }
}

pub const COMMAND_LINE: &str = "command line";
