//! Fuzz targets for the manifest reader, the in-place editor and the config.
//!
//! The variable `FUZZ_TARGET` picks one. The modules are private to pdbops, so their source files
//! are compiled in here.
#![no_main]
#![allow(dead_code, unused_imports, unused_macros)]

#[path = "../../../src/config/mod.rs"]
mod config;
#[path = "../../../src/decode/mod.rs"]
mod decode;
#[path = "../../../src/model/mod.rs"]
mod model;
#[path = "../../../src/text/mod.rs"]
mod text;
#[path = "../../../src/yaml/mod.rs"]
mod yaml;

use std::sync::LazyLock;

use config::Config;
use decode::Decoder;
use model::{Amount, Budget, Limit, Object, Origin};
use yaml::edit::{self, Operation};

/// How many budgets of one input are edited.
const MAX_EDITED_BUDGETS: usize = 4;
const NEW_LIMITS: [Limit; 2] = [
    Limit::MinAvailable(Amount::Count(7)),
    Limit::MaxUnavailable(Amount::Percent(13)),
];

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());
static DEFAULTS: LazyLock<Config> = LazyLock::new(|| Config::parse("", "").unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = yaml::text_of(bytes);
    match TARGET.as_str() {
        "reader" => fuzz_reader(&text),
        "editor" => fuzz_editor(&text),
        "config" => fuzz_config(&text),
        other => panic!("FUZZ_TARGET is `{other}`, not reader, editor or config"),
    }
});

/// The fast path agrees with the full parser, and decoding does not panic.
fn fuzz_reader(text: &str) {
    #[cfg(fuzzing)]
    for document in yaml::documents(text) {
        yaml::assert_agrees(&document);
    }
    decode_objects(text);
}

/// An edit is either refused, or changes one budget's limit and keeps the number of lines.
fn fuzz_editor(text: &str) {
    let budgets = decode_budgets(text);
    // An operator's budget is not written in the file; its place is a field of the custom resource.
    let editable = budgets.iter().enumerate().filter(|(_, budget)| {
        budget.limit.is_some() && budget.defect.is_none() && budget.operator.is_none()
    });

    for (index, budget) in editable.take(MAX_EDITED_BUDGETS) {
        let at = (budget.limit_at.line, budget.limit_at.column);
        for limit in NEW_LIMITS {
            let Some(edited) = with_limit(text, at, limit) else {
                continue;
            };
            assert_eq!(edited.lines().count(), text.lines().count());

            // Another controller's `original-` annotation overrides the limit that is written.
            if !text.contains("original-") {
                let mut expected = limits(&budgets);
                expected[index] = Some(limit);
                assert_eq!(limits(&decode_budgets(&edited)), expected);
            }
        }
    }
}

fn with_limit(text: &str, at: (u32, u32), limit: Limit) -> Option<String> {
    let mut scalars = edit::scalars(text).into_iter();
    let scalar = scalars.find(|scalar| (scalar.line, scalar.column) == at)?;
    let set = Operation::Set(limit.amount().to_json());
    let mut operations = vec![(scalar.address.clone(), set)];
    if scalar.keys.last()? != limit.field() {
        operations.push((scalar.address, Operation::Rename(limit.field().to_owned())));
    }
    edit::apply_all(text, &operations).ok()
}

/// A config may be refused, but must not cause a panic.
fn fuzz_config(text: &str) {
    let _ = Config::parse(text, config::FILE_NAME);
}

fn decode_objects(text: &str) -> Vec<Object> {
    let decoder = Decoder {
        kinds: &DEFAULTS.kinds,
        holds: &DEFAULTS.holds,
        deployers: &[],
        owner_keys: &DEFAULTS.owner_keys.0,
        is_for_forecast: text.contains("nodeName") || text.contains("allocatable"),
        is_tracking: text.contains("managedFields") || text.contains("tracking-id"),
    };
    let origin = if decoder.is_tracking {
        Origin::Cluster
    } else {
        Origin::Stdin
    };
    decoder.stream(text, origin)
}

fn decode_budgets(text: &str) -> Vec<Budget> {
    let mut budgets = Vec::new();
    for object in decode_objects(text) {
        if let Object::Budget(budget) = object {
            budgets.push(*budget);
        }
    }
    budgets
}

fn limits(budgets: &[Budget]) -> Vec<Option<Limit>> {
    budgets.iter().map(|budget| budget.limit).collect()
}
