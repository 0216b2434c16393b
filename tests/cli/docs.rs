//! Keeps the manual's commands, flags, configs and output true.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{PROJECT, Sandbox};

const COMMANDS: [&str; 11] = [
    "plan",
    "render",
    "write",
    "push",
    "check",
    "forecast",
    "explain",
    "inject",
    "init",
    "completions",
    "man",
];

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{PROJECT}/{path}")).unwrap()
}

fn pages() -> Vec<(String, String)> {
    let docs = std::fs::read_dir(format!("{PROJECT}/docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let all = docs
        .filter(|path| path.ends_with(".md"))
        .chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(str::to_owned));
    all.map(|path| (read(&path), path)).collect()
}

fn flags(text: &str) -> HashSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| word.starts_with("--") && word.len() > 3 && !word.starts_with("---"))
        .collect()
}

fn blocks<'t>(text: &'t str, language: &str) -> Vec<&'t str> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[test]
fn every_command_in_the_docs_has_the_flags_shown_and_every_flag_is_in_the_docs() {
    let sandbox = Sandbox::new();
    let manual: String = pages()
        .into_iter()
        .map(|(text, _)| text.replace("\\\n", " "))
        .collect();
    for command in COMMANDS {
        let help = sandbox
            .pdbops(&format!("{command} --help"))
            .ok()
            .says("Examples:")
            .out;
        let options = flags(help.split("Examples:").next().unwrap());
        for rest in manual
            .split(&format!("pdbops {command} "))
            .skip(1)
            .chain(help.split(&format!("pdbops {command} ")).skip(1))
        {
            let line = rest.split(['\n', '`', '|', ';', '#']).next().unwrap();
            assert!(flags(line).is_subset(&options), "pdbops {command} {line}");
        }
        assert_eq!(
            options.difference(&flags(&manual)).collect::<Vec<_>>(),
            Vec::<&&str>::new(),
            "{command}"
        );
    }
    sandbox
        .pdbops("completions bash")
        .ok()
        .says("--allow-prune");
    sandbox.pdbops("man push").ok().says(".TH");
}

#[test]
fn the_readme_shows_real_output() {
    let mut sandbox = Sandbox::new();
    sandbox.run(&format!("cp -R {PROJECT}/fixtures .")).ok();
    sandbox.set("NO_COLOR", "1");
    let printed = sandbox.pdbops("plan fixtures/demo").ok().out;
    for part in blocks(&read("README.md"), "text")[0].split("…\n") {
        assert!(printed.contains(part), "{part}");
    }
}

#[test]
fn every_config_in_the_docs_is_valid_and_every_link_leads_somewhere() {
    let mut configs = 0;
    for (text, path) in pages() {
        for config in blocks(&text, "yaml")
            .into_iter()
            .filter(|block| block.starts_with("# pdbops.yaml"))
        {
            Sandbox::with(&[("pdbops.yaml", config)])
                .pdbops("render -")
                .ok();
            configs += 1;
        }
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap())
            .filter(|link| !link.contains("://"))
        {
            assert!(
                std::path::Path::new(PROJECT)
                    .join(&path)
                    .with_file_name(link)
                    .exists(),
                "{path}: {link}"
            );
        }
    }
    assert!(configs >= 3);
}

fn printed_schema() -> Value {
    Sandbox::new().pdbops("init schema").ok().json()
}

#[test]
fn the_printed_schema_names_every_rule() {
    let manual = read("docs/rules.md");
    let headings = manual.lines().filter_map(|line| line.strip_prefix("## "));
    let mut rules: Vec<&str> = headings.collect();
    let schema = printed_schema();
    assert_eq!(schema["definitions"]["Rule"]["enum"], json!(rules));

    rules.sort_unstable();
    let checks = schema["properties"]["checks"]["properties"].as_object();
    assert_eq!(checks.unwrap().keys().collect::<Vec<_>>(), rules);
}

/// The committed copy serves users of every release, so it takes any rule id.
#[test]
fn the_committed_schema_is_current() {
    let mut schema = printed_schema();
    schema["definitions"]["Rule"] = json!({"type": "string"});
    let checks = schema["properties"]["checks"].as_object_mut().unwrap();
    checks.remove("properties");
    checks["additionalProperties"] = json!({"$ref": "#/definitions/Level"});

    let expected = format!("{schema:#}\n");
    let path = "docs/pdbops.schema.json";
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(format!("{PROJECT}/{path}"), &expected).unwrap();
    }
    assert_eq!(read(path), expected, "run `INSTA_UPDATE=always cargo test`");
}
