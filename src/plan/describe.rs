//! What `explain` prints: each rule in plain words, then the work that is planned.

use indexmap::IndexSet;

use super::{Kept, Plan, Quantity, TablePlan};

impl Plan {
    /// Each rule in plain words, then the columns that are read and the tables that are counted. One entry is a line.
    pub fn explain(&self) -> Vec<String> {
        let (graph, mut lines) = (&self.graph, Vec::new());
        for (number, rule) in graph.rules.iter().enumerate() {
            lines.push(format!("{}. {}", number + 1, rule.name));
            let because = rule.because.iter().map(|because| format!("Because: {because}"));
            let waiver = rule.waiver.iter().map(|waiver| format!("Waived until {}: {}", waiver.until, waiver.because));
            let terms = rule.terms.iter().map(|term| format!("{}: {}", term.name, term.meaning));
            lines.extend(
                [rule.meaning.clone()]
                    .into_iter()
                    .chain(because)
                    .chain(waiver)
                    .chain(terms)
                    .map(|line| format!("   {line}")),
            );
            lines.push(String::new());
        }
        for (side, (scan, name)) in self.scans.iter().zip(["the data", "the baseline"]).enumerate() {
            let Some(scan) = scan else { continue };
            let columns = scan.columns.iter().map(|scanned| graph.columns[scanned.column].name.as_str());
            lines.push(format!("One pass over {name} reads: {}", list(columns.map(str::to_owned), "no column")));
            lines.extend(graph.filter.map(|filter| format!("   It keeps the rows where {}", graph.describe(filter))));
            for (index, table) in scan.tables.iter().enumerate().skip(1) {
                let uses = self
                    .items
                    .iter()
                    .enumerate()
                    .filter(|(_, items)| items.iter().any(|item| item.tables[side] == Some(index)));
                lines.push(format!("   For rules {}:", list(uses.map(|(rule, _)| (rule + 1).to_string()), "")));
                lines.extend(self.describe_table(table).map(|line| format!("      {line}")));
            }
        }
        lines
    }

    fn describe_table(&self, table: &TablePlan) -> impl Iterator<Item = String> {
        let graph = &self.graph;
        let product = |quantity: &Quantity| {
            quantity
                .weight
                .iter()
                .chain(&quantity.value)
                .map(|&id| graph.describe(id))
                .collect::<Vec<_>>()
                .join(" times ")
        };
        let kept = table.kept.iter().map(|kept| match *kept {
            Kept::Number(id) | Kept::Feature(id) => graph.describe(id),
            Kept::Position => "its place".into(),
        });
        let parts = [
            ("count rows by", list(table.keys.iter().map(|&key| graph.describe(key)), "nothing")),
            ("add up", list(table.sums.iter().map(product), "")),
            ("take the spread of", list(table.spreads.iter().map(product), "")),
            ("keep for every row, so memory grows with the data:", list(kept, "")),
        ];
        parts.into_iter().filter(|(_, list)| !list.is_empty()).map(|(verb, list)| format!("{verb} {list}"))
    }
}

fn list(items: impl Iterator<Item = String>, otherwise: &str) -> String {
    let items: Vec<String> = items.collect::<IndexSet<_>>().into_iter().collect();
    if items.is_empty() { otherwise.into() } else { items.join(", ") }
}
