//! Checks that the fast path reads a document just as the full parser does.

use crate::yaml::{Document, Node, Span, build, fast_path};

/// Returns whether the fast path accepts the document. If it does, this panics unless the full
/// parser finds the same values in the same places, and no repeated key.
pub fn assert_agrees(document: &Document) -> bool {
    let Some(fast) = fast_path::parse(document) else {
        return false;
    };

    let full = build::parse(document, None)
        .map(|tree| (Reading::of(&tree.root, document), tree.repeated.len()))
        .map_err(|error| error.message);
    let expected = Ok((Reading::of(&fast, document), 0));
    assert_eq!(full, expected, "{}", document.text);
    true
}

/// What the two parsers must agree on.
#[derive(Debug, PartialEq)]
struct Reading {
    values: serde_json::Value,
    spans: Vec<Span>,
}

impl Reading {
    fn of(root: &Node, document: &Document) -> Self {
        let mut spans = Vec::new();
        collect_spans(root, document, &mut spans);
        Self {
            values: root.to_json(),
            spans,
        }
    }
}

/// Collects the spans of keys and scalars. Those of nulls, collections and `|` blocks may differ
/// between the parsers, and are left out.
fn collect_spans(node: &Node, document: &Document, spans: &mut Vec<Span>) {
    for entry in node.entries() {
        spans.push(entry.key_span);
        let after_key = &document.text[entry.key_span.end as usize - document.offset..];
        let is_literal_block = after_key.trim_start_matches([':', ' ']).starts_with('|');
        if !is_literal_block {
            collect_spans(&entry.node, document, spans);
        }
    }
    for item in node.items() {
        collect_spans(item, document, spans);
    }
    if !node.value.is_null() && !node.value.is_collection() {
        spans.push(node.span);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;
    use crate::yaml::documents;

    /// Every construct that the fast path reads.
    const SAMPLE: &str = r#"# head
a: 1
b:
  - x: 'y' # c
    z: [1, "a", b c]
  - --flag=a:b#c
c:
- on
d: |
  one

    # two
e: |-
  x
f:
g: {}
h:
  i:
    j: 1.10
"#;

    /// The empty text is listed twice, to make deletions more likely.
    const INSERTIONS: &[&str] = &[
        "", "", " ", "  ", "\n", "- ", "-", ":", ": ", "#", "'", "\"", ",", "]", "|", "k", "&a ",
        "?", "\\",
    ];

    /// The sample with one to three changes. Each removes up to one byte and inserts some syntax.
    fn mutated_sample() -> impl Strategy<Value = String> {
        let mutation = (any::<Index>(), 0..=1_usize, select(INSERTIONS));
        prop::collection::vec(mutation, 1..=3).prop_map(|mutations| {
            let mut text = SAMPLE.to_owned();
            for (position, removed, inserted) in mutations {
                let start = position.index(text.len());
                text.replace_range(start..start + removed, inserted);
            }
            text
        })
    }

    /// Checks each document of `text`, and counts those that the fast path accepts.
    fn count_accepted(text: &str) -> usize {
        documents(text).into_iter().filter(assert_agrees).count()
    }

    #[test]
    fn the_fast_path_accepts_ordinary_manifests() {
        let manifests = include_str!("../../../fixtures/demo/shop/web.yaml");
        assert_eq!(count_accepted(SAMPLE), 1);
        assert_eq!(count_accepted(manifests), 2);
    }

    #[test]
    fn the_fast_path_agrees_with_the_full_parser_or_gives_up() {
        let mut runner = TestRunner::new(Config {
            cases: 30_000,
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..Config::default()
        });

        let accepted = Cell::new(0);
        let outcome = runner.run(&mutated_sample(), |text| {
            accepted.set(accepted.get() + count_accepted(&text));
            Ok(())
        });

        outcome.unwrap();
        // A fast path that always gave up would pass the check above.
        assert!(accepted.get() > 3000, "{}", accepted.get());
    }
}
