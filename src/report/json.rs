//! Lays out JSON: indented, but with each group of a breakdown on one line.

use std::io::{self, BufWriter, Write};

use serde_json::ser::{Formatter, Serializer};

/// How each level starts a line. What is nested deeper stays on one, or most of a large report would be spaces.
const LINE_STARTS: [&str; 7] = ["\n", "\n  ", "\n    ", "\n      ", "\n        ", "\n          ", "\n            "];

pub fn write(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    // Gathering small writes here spares each a dynamic call.
    let mut out = BufWriter::with_capacity(1 << 16, out);
    value.serialize(&mut Serializer::with_formatter(&mut out, Layout::default()))?;
    writeln!(out).and_then(|()| out.flush())
}

#[derive(Default)]
struct Layout {
    depth: usize,
    is_empty: bool,
}

impl Layout {
    #[inline]
    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: u8) -> io::Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        out.write_all(&[bracket])
    }

    #[inline]
    fn start_member(&mut self, out: &mut (impl Write + ?Sized), is_first: bool) -> io::Result<()> {
        self.is_empty = false;
        match (LINE_STARTS.get(self.depth), is_first) {
            (Some(start), true) => out.write_all(start.as_bytes()),
            (Some(start), false) => out.write_all(b",").and_then(|()| out.write_all(start.as_bytes())),
            (None, true) => Ok(()),
            (None, false) => out.write_all(b", "),
        }
    }

    #[inline]
    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: u8) -> io::Result<()> {
        if !self.is_empty && self.depth < LINE_STARTS.len() {
            out.write_all(LINE_STARTS[self.depth - 1].as_bytes())?;
        }
        (self.depth, self.is_empty) = (self.depth - 1, false);
        out.write_all(&[bracket])
    }
}

impl Formatter for Layout {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b'[')
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.start_member(out, is_first)
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b']')
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b'{')
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.start_member(out, is_first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b'}')
    }
}

#[test]
fn only_what_is_nested_deeply_shares_a_line() {
    let written = |value: &serde_json::Value| {
        let mut text = Vec::new();
        write(value, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    };
    let shallow = serde_json::json!({"a": [], "b": {}, "c": [[1, null], {"d": [[["e"]]]}]});
    assert_eq!(written(&shallow), format!("{shallow:#}\n"));
    let deep = serde_json::json!([[[[[[{"a": [1, 2], "b": {}}, 3]]]]]]);
    assert_eq!(written(&deep).lines().nth(6), Some(r#"            {"a": [1, 2], "b": {}},"#));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&written(&deep)).unwrap(), deep);
}
