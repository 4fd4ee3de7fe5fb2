//! How names, labels and numbers written as text are matched, everywhere in the product.

use std::sync::OnceLock;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// How a missing label is shown.
pub const MISSING: &str = "(missing)";

pub const DATE_ADVICE: &str = "a date is a label: put it in quotes, and compare it with `==` or `in`. To compare \
    dates by order, give the data a column of numbers such as 20270630";

/// Whether text starts with a date in ISO 8601 form.
pub fn is_date(text: &str) -> bool {
    text.get(..10).is_some_and(|date| date.contains('-') && date.parse::<jiff::civil::Date>().is_ok())
}

/// The form in which two pieces of text are compared: trimmed, case-folded and composed.
pub fn fold(text: &str) -> String {
    let text = text.trim();
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        // A no-break space looks like any other.
        text.chars()
            .map(|c| if c.is_whitespace() && !c.is_ascii() { ' ' } else { c })
            .nfd()
            .default_case_fold()
            .nfc()
            .collect()
    }
}

/// Why a name does not pick out one header.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HeaderMiss {
    /// No header matches.
    Absent,
    /// The headers at these positions match equally well.
    Ambiguous(Vec<usize>),
}

/// Whether a header is the one under which pandas saves an unnamed index.
pub fn is_row_index(header: &str) -> bool {
    header.starts_with("__index_level_")
}

/// Finds the header that `name` means. An exact match wins over a folded one.
pub fn find_header(name: &str, headers: &[String]) -> Result<usize, HeaderMiss> {
    HeaderIndex::new(headers).find(name)
}

/// For finding many names among the same headers.
pub struct HeaderIndex<'a> {
    headers: &'a [String],
    exact: Vec<(&'a str, usize)>,
    folded: OnceLock<Vec<(String, usize)>>,
}

impl<'a> HeaderIndex<'a> {
    pub fn new(headers: &'a [String]) -> Self {
        HeaderIndex { headers, exact: sorted(headers.iter().map(String::as_str)), folded: OnceLock::new() }
    }

    pub fn find(&self, name: &str) -> Result<usize, HeaderMiss> {
        let mut found = places(&self.exact, &name);
        if found.is_empty() {
            found =
                places(self.folded.get_or_init(|| sorted(self.headers.iter().map(|header| fold(header)))), &fold(name));
        }
        match found[..] {
            [] => Err(HeaderMiss::Absent),
            [only] => Ok(only),
            _ => Err(HeaderMiss::Ambiguous(found)),
        }
    }
}

fn sorted<T: Ord>(names: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut names: Vec<_> = names.zip(0..).collect();
    names.sort_unstable();
    names
}

fn places<T: Ord>(sorted: &[(T, usize)], name: &T) -> Vec<usize> {
    let from_first = &sorted[sorted.partition_point(|(own, _)| own < name)..];
    from_first.iter().take_while(|(own, _)| own == name).map(|(_, place)| *place).collect()
}

/// Reads text where a number is needed: `1.5`, `02139`, `25%`, `true`.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let number = match text.strip_suffix('%').map(str::trim_end) {
        // Moving the exponent rounds once, so that `0.7%` is exactly `0.007`.
        Some(digits) => format!("{digits}e-2").parse().or_else(|_| digits.parse().map(|n: f64| n / 100.0)).ok(),
        None => text.parse().ok().or_else(|| parse_flag(text).map(f64::from)),
    };
    number.filter(|number| !number.is_nan())
}

/// Reads `true` or `false`, in any case.
pub fn parse_flag(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|flag| text.trim().eq_ignore_ascii_case(if *flag { "true" } else { "false" }))
}

/// Whether text starts with a zero and a digit, as a postal code does.
pub fn has_leading_zero(text: &str) -> bool {
    matches!(text.trim().as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// The one spelling of a label that is a number, or `None` if the label is text.
pub fn number_label(text: &str) -> Option<String> {
    if text.as_bytes().first().is_some_and(u8::is_ascii_alphabetic) {
        return None;
    }
    let text = text.trim();
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && !has_leading_zero(text))?;
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    // Whole numbers keep every digit, so that ids above 2^53 stay distinct.
    Some(match whole.parse::<i128>() {
        Ok(whole) if fraction.bytes().all(|digit| digit == b'0') => whole.to_string(),
        _ => (number + 0.0).to_string(),
    })
}

/// The form shared by all spellings of one label.
pub fn label_key(text: &str) -> String {
    number_label(text).unwrap_or_else(|| fold(text))
}

/// The form in which a label is compared with a literal. It is [`label_key`], with `true` as 1 and `false` as 0.
pub fn match_key(text: &str) -> String {
    parse_flag(text).map_or_else(|| label_key(text), |flag| u8::from(flag).to_string())
}

/// The key that a label would have without a last full stop, invisible characters and wide letters, if it has any.
pub fn tidied_key(key: &str) -> Option<String> {
    let is_stray = |c: char| c.is_control() || matches!(c, '\u{200b}' | '\u{feff}');
    (key.ends_with('.') || key.bytes().any(|byte| !matches!(byte, b' '..=b'~')))
        .then(|| fold(key.nfkc().filter(|&c| !is_stray(c)).collect::<String>().trim_end_matches('.')))
        .filter(|tidied| tidied != key)
}

/// How a spelling is shown.
pub fn display_label(text: &str) -> String {
    number_label(text).unwrap_or_else(|| if text.is_ascii() { text.trim().into() } else { text.trim().nfc().collect() })
}

/// The candidate most like `name`, with its likeness from 0 to 1.
fn most_alike<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<(f64, &'a str)> {
    // Edit distance is quadratic, and a suggestion needs only the start of a very long name.
    let start = |text: &str| fold(&text.chars().take(64).collect::<String>());
    let name = start(name);
    let likeness = |candidate: &str| {
        let candidate = start(candidate);
        (strsim::normalized_damerau_levenshtein(&name, &candidate) + strsim::jaro_winkler(&name, &candidate)) / 2.0
    };
    candidates.into_iter().map(|c| (likeness(c), c)).max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
}

/// The candidate most like `name`, however unlike it.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    most_alike(name, candidates).map(|(_, candidate)| candidate)
}

/// A question about an unknown name, if a known one is near it.
pub fn near_miss<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    most_alike(name, candidates).and_then(question)
}

/// Advice for an unknown name: that question, else a statement.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let best @ (_, known) = most_alike(name, candidates)?;
    question(best).or(Some(format!("the closest known name is `{known}`")))
}

fn question((likeness, known): (f64, &str)) -> Option<String> {
    (likeness > 0.6).then(|| format!("did you mean `{known}`?"))
}

/// The first characters of some text, with a mark if there are more.
pub fn shortened(mut characters: impl Iterator<Item = char>, most: usize) -> String {
    let mut shown: String = characters.by_ref().take(most).collect();
    shown.extend(characters.next().map(|_| '…'));
    shown
}

/// A list for a message: `a`, `b` and `c`, cut short after eight.
pub fn quoted_list<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    list(items.into_iter().map(|item| format!("`{}`", shortened(item.to_string().chars(), 80))).collect())
}

/// Likewise, without the quotes.
pub fn list(mut items: Vec<String>) -> String {
    if items.len() > 9 {
        items.truncate(8);
        items.push("more".into());
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A whole number with commas between its thousands.
pub fn thousands(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A count with its noun: `1 row`, `2,000 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// A constant of a policy, without the noise of its arithmetic.
pub fn constant(value: f64) -> String {
    let rounded: f64 = format!("{value:.12e}").parse().unwrap_or(value);
    if rounded != 0.0 && !(1e-6..1e15).contains(&rounded.abs()) { format!("{rounded:e}") } else { rounded.to_string() }
}

/// Whether a character could move the cursor, end a line or turn the text around.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text from a policy or from data, with such characters spelt out, and with no command for a CI runner's log.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    safe.extend(text.trim_start().starts_with("::").then_some('\\'));
    text.chars().for_each(|c| if is_unsafe(c) { safe.extend(c.escape_default()) } else { safe.push(c) });
    safe.replace("##[", "##\\[")
}
