//! Generates the reference of commands and flags from `--help`.

use std::cmp::Reverse;

use super::{assert_parts_current, code_list};
use crate::support::Sandbox;

/// A flag or an argument, with the commands whose help describes it in the same words.
struct Flag {
    entry: String,
    commands: Vec<String>,
}

pub fn names(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.pdbops("--help").ok().out;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = Vec::from_iter(
        lines
            .map_while(|line| line.split_whitespace().next())
            .filter(|name| *name != "help")
            .map(str::to_owned),
    );
    assert!(names.len() >= 11, "{help}");
    names
}

/// Each flag of a help page, as an item of a list. clap puts a description beside its flag or below it, and indents
/// it further than any flag.
fn entries(help: &str) -> Vec<String> {
    let mut flags: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in help.split("\nExamples:").next().unwrap().lines() {
        let content = line.trim();
        match line.len() - line.trim_start().len() {
            _ if content.is_empty() => {}
            0 => {}
            1..=6 => {
                let (flag, description) = content.split_once("  ").unwrap_or((content, ""));
                flags.push((flag, vec![description.trim()]));
            }
            _ => flags.last_mut().unwrap().1.push(content),
        }
    }
    flags.retain(|(flag, _)| *flag != "-h, --help");
    let item = |(flag, lines): (&str, Vec<&str>)| format!("- `{flag}`: {}", description(&lines));
    flags.into_iter().map(item).collect()
}

/// The sentence, then what clap adds in brackets, then a nested list of the values that have a description.
fn description(lines: &[&str]) -> String {
    let (mut sentence, mut values) = (String::new(), String::new());
    for line in lines {
        if let Some((value, meaning)) = line.strip_prefix("- ").and_then(|it| it.split_once(':')) {
            values += &format!("\n  - `{value}`: {}", meaning.trim());
        } else if let Some(value) = line.strip_prefix("- ") {
            values += &format!("\n  - `{value}`");
        } else if *line == "Possible values:" {
            continue;
        } else if values.is_empty() || line.starts_with('[') {
            sentence += &format!(" {line}");
        } else {
            values += &format!(" {line}");
        }
    }
    // A pair of `~` would strike out the text between them.
    let sentence = sentence.trim().replace('~', "\\~");
    sentence.replace("[possible values:", "[values:") + &values
}

fn list_for(flags: &[Flag], commands: &[String]) -> String {
    let theirs = flags.iter().filter(|flag| flag.commands == commands);
    theirs.map(|flag| flag.entry.clone() + "\n").collect()
}

#[test]
fn the_reference_of_commands_is_current() {
    let sandbox = Sandbox::new();
    let names = names(&sandbox);
    let mut flags: Vec<Flag> = Vec::new();
    let mut summaries = Vec::new();
    for name in &names {
        let help = sandbox.pdbops(&format!("{name} --help")).ok().out;
        summaries.push(help.split("\n\n").next().unwrap().replace('\n', " "));
        for entry in entries(&help) {
            match flags.iter_mut().find(|flag| flag.entry == entry) {
                Some(flag) => flag.commands.push(name.clone()),
                None => flags.push(Flag {
                    entry,
                    commands: vec![name.clone()],
                }),
            }
        }
    }

    let mut own = String::new();
    for (name, summary) in names.iter().zip(summaries) {
        let stop = if summary.ends_with('?') { "" } else { "." };
        let list = list_for(&flags, std::slice::from_ref(name));
        own += format!("### pdbops {name}\n\n{summary}{stop}\n\n{list}").trim_end();
        own += "\n\n";
    }

    let mut groups = Vec::from_iter(flags.iter().map(|flag| &flag.commands));
    groups.retain(|commands| commands.len() > 1);
    groups.sort_by_key(|commands| (Reverse(commands.len()), *commands));
    groups.dedup();
    let mut shared = String::new();
    for commands in groups {
        let users = if *commands == names {
            "every command".to_owned()
        } else {
            code_list(commands)
        };
        shared += &format!("**For {users}:**\n\n{}\n", list_for(&flags, commands));
    }

    assert_parts_current(
        "docs/reference/commands.md",
        &[("commands", own), ("shared", shared)],
    );
}
