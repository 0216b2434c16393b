//! Fuzz targets for the manifest reader, the in-place editor and the config; `FUZZ_TARGET` picks one.
//! The modules are private to pdbops, so they are compiled in here.
#![no_main]
#![allow(dead_code, unused_imports, unused_macros)]

#[path = "../../../src/config/mod.rs"]
mod config;
#[path = "../../../src/decode/mod.rs"]
mod decode;
#[path = "../../../src/finding.rs"]
mod finding;
#[path = "../../../src/inventory/mod.rs"]
mod inventory;
#[path = "../../../src/model/mod.rs"]
mod model;
#[path = "../../../src/paths.rs"]
mod paths;
#[path = "../../../src/template.rs"]
mod template;
#[path = "../../../src/words.rs"]
mod words;
#[path = "../../../src/yaml/mod.rs"]
mod yaml;

use std::sync::LazyLock;

use config::Config;
use model::{Amount, Limit, Object, Origin};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());
static DEFAULTS: LazyLock<Config> = LazyLock::new(|| Config::parse("", "").unwrap());

fn read(text: &str) -> Vec<Object> {
    decode::Decoder { kinds: &DEFAULTS.kinds }.stream(text, Origin::Stdin)
}

fn limits(objects: &[Object]) -> Vec<Option<Limit>> {
    objects
        .iter()
        .filter_map(|object| if let Object::Budget(budget) = object { Some(budget.limit) } else { None })
        .collect()
}

/// An edit that is made changes one budget's limit and no other, and keeps the number of lines.
fn edit(text: &str) {
    let objects = read(text);
    let budgets =
        objects.iter().filter_map(|object| if let Object::Budget(budget) = object { Some(budget) } else { None });
    for (index, budget) in
        budgets.enumerate().filter(|(_, budget)| budget.limit.is_some() && budget.defect.is_none()).take(4)
    {
        for limit in [Limit::MinAvailable(Amount::Count(7)), Limit::MaxUnavailable(Amount::Percent(13))] {
            let at = (budget.limit_at.line, budget.limit_at.column);
            let Ok(edited) = yaml::edit::replace_entry(text, at, limit.field(), &limit.amount().to_json()) else {
                continue;
            };
            let mut expected = limits(&objects);
            expected[index] = Some(limit);
            // Another controller's annotation can stand in for the limit.
            if !text.contains("original-") {
                assert_eq!(limits(&read(&edited)), expected);
            }
            assert_eq!(edited.lines().count(), text.lines().count());
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = yaml::text_of(bytes);
    match TARGET.as_str() {
        "reader" => {
            #[cfg(fuzzing)]
            yaml::documents(&text).iter().for_each(|document| _ = yaml::assert_agrees(document));
            inventory::Inventory::new(read(&text));
        }
        "editor" => edit(&text),
        "config" => drop(Config::parse(&text, "pdbops.yaml")),
        other => panic!("FUZZ_TARGET is `{other}`, not reader, editor or config"),
    }
});
