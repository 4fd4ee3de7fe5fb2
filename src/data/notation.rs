//! Decimal commas and thousands separators: what a file settles about them, and the plain form of such numbers.

/// The mark before the fraction of a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// Itself, and the marks that may separate thousands beside it.
    fn symbols(self) -> (char, [char; 6]) {
        let (decimal, other) = if self == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        (decimal, [other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'])
    }

    /// The plain form of a cell, if it is a number written with this mark.
    pub fn plain_form(self, cell: &str) -> Option<String> {
        let (decimal, separators) = self.symbols();
        let cell = cell.trim();
        let unsigned = cell.trim_prefix(['-', '+']);
        let (figure, suffix) = unsigned.split_at(unsigned.find(['e', 'E', '%']).unwrap_or(unsigned.len()));
        let (whole, fraction) = figure.trim_end().split_once(decimal).unwrap_or((figure.trim_end(), "0"));
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let mut groups = whole.split(separators);
        let lead = groups.next().filter(|lead| is_digits(lead))?;
        let is_grouped_well = lead == whole
            || (lead.len() <= 3 && !lead.starts_with('0') && groups.all(|group| group.len() == 3 && is_digits(group)));
        let exponent = suffix.strip_prefix(['e', 'E']).map(|rest| rest.trim_prefix(['-', '+']));
        let is_suffix_known = matches!(suffix, "" | "%") || exponent.is_some_and(is_digits);
        (is_grouped_well && is_digits(fraction) && is_suffix_known)
            .then(|| cell.replace(separators, "").replace(decimal, "."))
    }
}

/// Whether a cell may be a number whose plain form depends on the decimal mark. Most cells fail this at once.
pub fn depends_on_mark(cell: &str) -> bool {
    let cell = cell.trim();
    let differs = |mark: DecimalMark| mark.plain_form(cell).is_some_and(|plain| plain != cell);
    cell.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit())
        && (differs(DecimalMark::Point) || differs(DecimalMark::Comma))
}

/// Whether a cell is like `1,234` or `1.234`: one number with decimal points and another with decimal commas.
pub fn is_ambiguous(cell: &str) -> bool {
    let readings = (DecimalMark::Point.plain_form(cell), DecimalMark::Comma.plain_form(cell));
    matches!(readings, (Some(point), Some(comma)) if point != comma)
}

/// Which marks some cells prove, by being numbers with that mark only.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Evidence {
    point: bool,
    comma: bool,
}

impl Evidence {
    pub fn observe(&mut self, cell: &str) {
        if cell.contains(['.', ',']) {
            let (point, comma) = (DecimalMark::Point.plain_form(cell), DecimalMark::Comma.plain_form(cell));
            self.point |= point.is_some() && comma.is_none();
            self.comma |= comma.is_some() && point.is_none();
        }
    }

    pub fn is_empty(self) -> bool {
        self == Evidence::default()
    }

    fn mark(self) -> Option<DecimalMark> {
        (self.point != self.comma).then_some(if self.point { DecimalMark::Point } else { DecimalMark::Comma })
    }
}

/// The mark of each column: the one its own cells prove, else the one that all other columns agree on.
pub fn settle(columns: &[Evidence], can_share_comma: bool) -> Vec<Option<DecimalMark>> {
    let all = Evidence { point: columns.iter().any(|own| own.point), comma: columns.iter().any(|own| own.comma) };
    let shared = all.mark().filter(|&mark| mark == DecimalMark::Point || can_share_comma);
    columns.iter().map(|own| if own.is_empty() { shared } else { own.mark() }).collect()
}
