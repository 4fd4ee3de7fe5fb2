//! Names in a policy to headers in the data.

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::Role;
use crate::text::{self, HeaderIndex, HeaderMiss};

pub struct Column {
    /// The header, or the name as the policy writes it if there is no such header.
    pub name: String,
    /// The policy text that first needed it.
    pub span: Span,
    /// Why it cannot be read. That is an error only if a rule needs it.
    pub fault: Option<Diagnostic>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Header(usize),
    Name(String),
    Role(Role),
}

pub struct Columns<'p> {
    /// `None` when the policy is checked without data.
    pub headers: Option<&'p [String]>,
    index: HeaderIndex<'p>,
    found: IndexMap<Identity, Column>,
    by_name: std::collections::HashMap<String, usize>,
    /// The headers that have a conventional name of each role.
    by_role: std::collections::HashMap<Role, Vec<usize>>,
}

impl<'p> Columns<'p> {
    pub fn new(headers: Option<&'p [String]>) -> Self {
        Self {
            headers,
            index: HeaderIndex::new(headers.unwrap_or_default()),
            found: IndexMap::new(),
            by_name: Default::default(),
            by_role: Default::default(),
        }
    }

    fn add(&mut self, identity: Identity, name: &str, span: &Span, fault: Option<Diagnostic>) -> usize {
        let entry = self.found.entry(identity);
        let index = entry.index();
        entry.or_insert_with(|| Column { name: name.to_owned(), span: span.clone(), fault: fault.map(|f| f.at(span)) });
        index
    }

    /// The column that a name means. `others` are the further names that the user may have meant.
    pub fn named<'a>(&mut self, name: &str, span: &Span, others: impl Iterator<Item = &'a str>) -> usize {
        if let Some(&column) = self.by_name.get(name) {
            return column;
        }
        let column = match self.headers.map(|headers| (headers, self.index.find(name))) {
            None => self.add(Identity::Name(text::fold(name)), name, span, None),
            Some((headers, Ok(index))) => self.add(Identity::Header(index), &headers[index], span, None),
            Some((headers, Err(miss))) => {
                let fault = missing_column(name, miss, headers, others);
                self.add(Identity::Name(name.to_owned()), name, span, Some(fault))
            }
        };
        self.by_name.insert(name.to_owned(), column);
        column
    }

    /// The column that takes a role by its name.
    pub fn conventional(&mut self, role: Role, span: &Span) -> usize {
        let name = role.name();
        let Some(headers) = self.headers else { return self.add(Identity::Role(role), name, span, None) };
        let named = || (0..headers.len()).filter(|&i| has_conventional_name(&headers[i], role)).collect();
        let candidates = self.by_role.entry(role).or_insert_with(named).clone();
        let declare = format!("write `{name} COLUMN;` in the policy, or pass `--{name} COLUMN`");
        let fault = match candidates[..] {
            [only] => return self.add(Identity::Header(only), &headers[only], span, None),
            [] => Diagnostic::error("role", format!("this needs the {name}, and no column is known to hold it"))
                .help(format!("{declare}; the columns are {}", text::quoted_list(headers))),
            _ => {
                let names = text::quoted_list(candidates.iter().map(|&i| &headers[i]));
                Diagnostic::error("role", format!("the {name} could be any of the columns {names}")).help(declare)
            }
        };
        self.add(Identity::Role(role), name, span, Some(fault))
    }

    pub fn get(&self, column: usize) -> &Column {
        &self.found[column]
    }

    pub fn into_list(self) -> Vec<Column> {
        self.found.into_values().collect()
    }
}

pub fn has_conventional_name(header: &str, role: Role) -> bool {
    role.conventional_names().contains(&text::fold(header).as_str())
}

pub fn missing_column<'a>(
    name: &str,
    miss: HeaderMiss,
    headers: &[String],
    others: impl Iterator<Item = &'a str>,
) -> Diagnostic {
    match miss {
        HeaderMiss::Ambiguous(found) => {
            let positions = found.iter().map(|index| (index + 1).to_string()).collect::<Vec<_>>().join(" and ");
            Diagnostic::error("ambiguous-column", format!("`{name}` could be any of the columns {positions}"))
                .help("give each of them its own name in the data")
        }
        HeaderMiss::Absent => {
            let others: Vec<&str> = others.collect();
            let advice = text::near_miss(name, headers.iter().map(String::as_str).chain(others));
            let columns = format!(
                "the columns are {}; if that is not the header, see `--columns` and `--delimiter`",
                text::quoted_list(headers)
            );
            let help = advice.unwrap_or(columns);
            Diagnostic::error("unknown-column", format!("the data has no column `{name}`")).help(help)
        }
    }
}
