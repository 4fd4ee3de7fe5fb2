//! The formats that are drawn from templates. Every value is escaped for its format on the way out.

use std::io::{self, Write};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;

use crate::text::inert;

const TEMPLATES: [(&str, &str); 9] = [
    ("article.html", include_str!("templates/article.html")),
    ("article.md", include_str!("templates/article.md")),
    ("page.html", include_str!("templates/page.html")),
    ("figure.html", include_str!("templates/figure.html")),
    ("style.css", include_str!("templates/style.css")),
    ("check.html", include_str!("templates/check.html")),
    ("figure.md", include_str!("templates/figure.md")),
    ("check.md", include_str!("templates/check.md")),
    ("junit.xml", include_str!("templates/junit.xml")),
];

pub fn write(template: &str, content: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.map_err(io::Error::other)?);
    let is_markdown = template.ends_with(".md");
    environment.set_formatter(move |out, _, value| {
        let text = match value.as_str() {
            Some(drawn) if value.is_safe() => drawn.to_owned(),
            Some(text) if is_markdown => markdown_text(text),
            Some(text) => minijinja::HtmlEscape(&inert(text)).to_string(),
            None => value.to_string(),
        };
        Ok(out.write_str(&text)?)
    });
    environment.set_auto_escape_callback(|_| minijinja::AutoEscape::Html);
    environment.add_filter("code", |text: &str| Value::from_safe_string(markdown_code(text)));
    environment.add_filter("verbatim", |line: &str| Value::from_safe_string(inert(line)));
    environment.add_filter("sentence", |text: &str| {
        let mut characters = text.chars();
        characters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(characters)
            .chain((!text.ends_with(['.', '?'])).then_some('.'))
            .collect::<String>()
    });
    let page = TEMPLATES.into_iter().try_for_each(|(name, source)| environment.add_template(name, source));
    let page = page.and_then(|()| environment.get_template(template)?.render(Serde(content)));
    out.write_all(page.map_err(io::Error::other)?.as_bytes())
}

/// Text that starts no markup, link, mention or table cell.
fn markdown_text(text: &str) -> String {
    let (text, mut escaped) = (inert(text), String::new());
    for (place, character) in text.char_indices() {
        let (before, after) = (&text[..place], &text[place + character.len_utf8()..]);
        let in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // GitHub finds addresses and mentions after it has read escapes, so only a joiner stops them.
            '@' => escaped += "@&#8288;",
            ':' if after.starts_with("//") => escaped += "&#8288;:",
            '.' if before.as_bytes().last_chunk::<3>().is_some_and(|end| end.eq_ignore_ascii_case(b"www")) => {
                escaped += "&#8288;."
            }
            '_' if in_word => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Policy text as inline code, between more backticks than it holds.
fn markdown_code(text: &str) -> String {
    let fence = "`".repeat(text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1);
    format!("{fence} {} {fence}", inert(text))
}
