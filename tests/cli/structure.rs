//! The source keeps the shape that docs/contributing/architecture.md describes.

use std::fs;
use std::path::{Path, PathBuf};

/// The stages of the engine, last first. Each may import only those after it in this list.
const ENGINE_STAGES: [&str; 8] = [
    "trace",
    "plan",
    "rules",
    "policy",
    "coverage",
    "options",
    "environment",
    "inventory",
];

/// From this module down, the code is pure.
const FIRST_PURE_MODULE: &str = "report";

/// What pure code must not mention.
const EFFECTS: [&str; 14] = [
    "std::fs",
    "std::io",
    "std::env",
    "std::net",
    "std::process",
    "std::thread",
    "SystemTime",
    "Instant",
    "async ",
    "tokio::",
    "git2::",
    "tracing::",
    "print!",
    "println!",
];

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The top-level modules, in the order in which `lib.rs` declares them.
fn modules() -> Vec<String> {
    declared_in("lib.rs")
}

fn declared_in(file: &str) -> Vec<String> {
    let text = fs::read_to_string(src().join(file)).unwrap();
    let names = text.lines().filter_map(|line| {
        line.trim_start_matches("pub ")
            .strip_prefix("mod ")?
            .strip_suffix(';')
    });
    names.map(str::to_owned).collect()
}

/// Each file of a module, with its code and without its comments.
fn code_of(module: &Path) -> Vec<(PathBuf, String)> {
    if module.is_dir() {
        let entries = fs::read_dir(module).unwrap();
        return entries
            .flat_map(|entry| code_of(&entry.unwrap().path()))
            .collect();
    }

    let file = module.with_extension("rs");
    let text = fs::read_to_string(&file).unwrap();
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim().starts_with("//"))
        .collect();
    vec![(file, lines.join("\n"))]
}

/// The first word of each path that follows `prefix`: `a` and `c` for `PREFIX{a::b, c}`.
fn imported_after<'a>(prefix: &str, code: &'a str) -> Vec<&'a str> {
    let first_word = |text: &'a str| {
        let mut words = text
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().unwrap()
    };

    let mut words = Vec::new();
    for rest in code.split(prefix).skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => words.extend(list.split(';').next().unwrap().split(',').map(first_word)),
            None => words.push(first_word(rest)),
        }
    }
    words
}

/// Fails if a module in `directory` imports one that comes before it in `order`.
fn assert_imports_go_down(directory: &Path, order: &[&str], prefixes: &[&str]) {
    for (position, module) in order.iter().enumerate() {
        for (file, code) in code_of(&directory.join(module)) {
            for imported in prefixes
                .iter()
                .flat_map(|prefix| imported_after(prefix, &code))
            {
                assert!(
                    !order[..position].contains(&imported),
                    "{} imports `{imported}`, which is above `{module}` in {order:?}",
                    file.display()
                );
            }
        }
    }
}

#[test]
fn there_are_few_top_level_modules_and_lib_rs_declares_each() {
    let mut declared = modules();
    declared.extend(["lib".to_owned(), "main".to_owned()]);
    declared.sort();

    let entries = fs::read_dir(src())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut found: Vec<_> = entries
        .map(|path| path.file_stem().unwrap().to_string_lossy().into_owned())
        .collect();
    found.sort();

    assert_eq!(found, declared);
    assert!(modules().len() <= 16);
}

#[test]
fn each_module_imports_only_those_below_it() {
    let modules = modules();
    let order: Vec<&str> = modules.iter().map(String::as_str).collect();
    assert_imports_go_down(&src(), &order, &["crate::", "super::super::"]);
}

#[test]
fn each_stage_of_the_engine_imports_only_earlier_stages() {
    assert_imports_go_down(
        &src().join("engine"),
        &ENGINE_STAGES,
        &["crate::engine::", "super::"],
    );
}

#[test]
fn the_stages_of_reading_a_repo_and_of_fixing_import_only_those_below_them() {
    for (directory, prefix) in [("source/repo", "source::repo::"), ("fix", "crate::fix::")] {
        let modules = declared_in(&format!("{directory}/mod.rs"));
        let order: Vec<&str> = modules.iter().map(String::as_str).collect();
        assert_eq!(
            fs::read_dir(src().join(directory)).unwrap().count(),
            order.len() + 1
        );
        assert_imports_go_down(&src().join(directory), &order, &[prefix, "super::"]);

        // What the directory's own `mod.rs` offers is above them all, and would hide a way up.
        for (file, code) in order
            .iter()
            .flat_map(|module| code_of(&src().join(directory).join(module)))
        {
            for imported in imported_after(prefix, &code) {
                assert!(
                    order.contains(&imported),
                    "{} imports `{imported}` from {directory}/mod.rs",
                    file.display()
                );
            }
        }
    }
}

#[test]
fn the_graph_and_its_grouping_read_and_run_nothing() {
    let not_pure = [
        "Tree",
        "Walker",
        "Reader",
        "::expand",
        "::deployers",
        "::render",
        "::programs",
    ];
    for module in ["graph", "group"] {
        for (file, code) in code_of(&src().join("source/repo").join(module)) {
            for effect in EFFECTS.iter().chain(&not_pure) {
                assert!(
                    !code.replace("BTree", "").contains(effect),
                    "{} uses `{effect}`",
                    file.display()
                );
            }
        }
    }
}

#[test]
fn the_lower_modules_are_pure() {
    let pure: Vec<_> = modules()
        .into_iter()
        .skip_while(|name| name != FIRST_PURE_MODULE)
        .collect();
    assert!(pure.contains(&"engine".to_owned()));

    for (file, code) in pure.iter().flat_map(|module| code_of(&src().join(module))) {
        for effect in EFFECTS {
            assert!(!code.contains(effect), "{} uses `{effect}`", file.display());
        }
    }
}

#[test]
fn imports_are_found_in_every_form() {
    let code = "use crate::run::Run;\nuse crate::{git, sink::forge};\nlet x = crate::cli::main();";
    assert_eq!(
        imported_after("crate::", code),
        ["run", "git", "sink", "cli"]
    );
}

#[test]
fn only_one_package_has_a_program_so_that_cargo_install_needs_no_name() {
    let fuzz = src().join("../tests/fuzz");
    assert!(!fuzz.join("src/main.rs").exists() && !fuzz.join("src/bin").exists());
    assert!(
        !fs::read_to_string(fuzz.join("Cargo.toml"))
            .unwrap()
            .contains("[[bin]]")
    );
}
