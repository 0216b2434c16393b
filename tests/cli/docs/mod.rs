//! Keeps the manual true: its commands, flags, configs and links, and the parts that are generated.

mod catalogues;
mod commands;
mod config;
mod walkthroughs;

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::manual::{blocks, page};
use crate::support::{PROJECT, Sandbox};

/// The paths of the files below a directory of the project that end in this way.
fn files(directory: &str, ending: &str) -> Vec<String> {
    let all = Sandbox::new().files(&format!("{PROJECT}/{directory}"));
    let wanted = all.iter().filter(|file| file.ends_with(ending));
    wanted.map(|file| format!("{directory}/{file}")).collect()
}

/// Each page's text and path.
fn pages() -> Vec<(String, String)> {
    let mut paths = files("docs", ".md");
    paths.extend(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(str::to_owned));
    paths.into_iter().map(|path| (page(&path), path)).collect()
}

/// Compares a committed file with what it should hold. Under `INSTA_UPDATE=always`, it writes that first.
#[track_caller]
fn assert_current(path: &str, expected: &str) {
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(format!("{PROJECT}/{path}"), expected).unwrap();
    }
    assert_eq!(page(path), expected, "run `INSTA_UPDATE=always cargo test`");
}

/// The same for the parts of a page between `<!-- generated: NAME -->` and `<!-- end -->`.
#[track_caller]
fn assert_parts_current(path: &str, parts: &[(&str, String)]) {
    let mut expected = page(path);
    for (name, content) in parts {
        let opening = format!("<!-- generated: {name} -->\n");
        let (before, rest) = expected
            .split_once(&opening)
            .unwrap_or_else(|| panic!("{path} lacks {opening}"));
        let (_, after) = rest.split_once("<!-- end -->").unwrap();
        expected = format!(
            "{before}{opening}\n{}\n\n<!-- end -->{after}",
            content.trim()
        );
    }
    assert_current(path, &expected);
}

/// "`a`, `b`".
fn code_list(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted = words.into_iter().map(|word| format!("`{}`", word.as_ref()));
    Vec::from_iter(quoted).join(", ")
}

fn flags(text: &str) -> HashSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| word.starts_with("--") && word.len() > 3 && !word.starts_with("---"))
        .collect()
}

#[test]
fn every_command_in_the_docs_has_the_flags_shown_and_every_flag_is_in_the_docs() {
    let sandbox = Sandbox::new();
    let manual: String = pages()
        .into_iter()
        .map(|(text, _)| text.replace("\\\n", " "))
        .collect();
    for command in commands::names(&sandbox) {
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
fn every_config_in_the_docs_is_valid() {
    let mut configs = 0;
    for (text, _) in pages() {
        for (language, config) in blocks(&text) {
            if language == "yaml" && config.starts_with("# pdbops.yaml") {
                Sandbox::with(&[("pdbops.yaml", &config)])
                    .pdbops("render -")
                    .ok();
                configs += 1;
            }
        }
    }
    assert!(configs >= 3);
}

/// A page without its fenced blocks.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// The anchor that GitHub gives to each heading.
fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in prose(page).lines().filter(|line| line.starts_with('#')) {
        let mut title = heading.trim_start_matches(['#', ' ']).to_lowercase();
        title.retain(|c| c.is_alphanumeric() || " -_".contains(c));
        anchors.push(title.replace(' ', "-"));
    }
    anchors
}

fn links(page: &str) -> Vec<String> {
    let text = prose(page);
    let targets = text.split("](").skip(1);
    let all = targets.map(|rest| rest.split(')').next().unwrap().to_owned());
    all.filter(|link| !link.contains("://")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_to_its_heading() {
    let mut broken = Vec::new();
    for (text, path) in pages() {
        for link in links(&text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => path.clone().into(),
                _ => Path::new(&path).with_file_name(file),
            };
            let is_found = Path::new(PROJECT).join(&target).exists()
                && (anchor.is_empty()
                    || anchors(&page(target.to_str().unwrap())).contains(&anchor.to_owned()));
            if !is_found {
                broken.push(format!("{path}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let listed = links(&page("docs/README.md"));
    for path in files("docs", ".md") {
        let link = path.strip_prefix("docs/").unwrap().to_owned();
        assert!(link == "README.md" || listed.contains(&link), "{path}");
    }
}

fn printed_schema() -> Value {
    Sandbox::new().pdbops("init schema").ok().json()
}

#[test]
fn the_printed_schema_names_every_rule() {
    let manual = page("docs/reference/rules.md");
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

    assert_current("docs/pdbops.schema.json", &format!("{schema:#}\n"));
}
