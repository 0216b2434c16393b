//! The cases in `fixtures/operators`, whose README gives the form of their expected lines.

use serde_json::Value;

use super::{PROJECT, Run, list, text};

/// These say nothing that the other lines do not.
const LEFT_OUT: [&str; 3] = ["missing-budget", "single-replica", "unhealthy-pods-block"];

pub struct Case {
    /// Its file and its first line.
    pub title: String,
    pub expected: Vec<String>,
    pub manifests: String,
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    for entry in std::fs::read_dir(format!("{PROJECT}/fixtures/operators")).unwrap() {
        let path = entry.unwrap().path();
        let content = std::fs::read_to_string(&path).unwrap();
        for case in content.split("# Case: ").skip(1) {
            let (comment, manifests) = case.split_at(case.find("---\n").unwrap());
            let mut lines = comment.lines();
            cases.push(Case {
                title: format!(
                    "{}: {}",
                    path.file_name().unwrap().display(),
                    lines.next().unwrap()
                ),
                expected: lines.map(|line| line["#   ".len()..].to_owned()).collect(),
                manifests: manifests.to_owned(),
            });
        }
    }
    cases
}

impl Case {
    /// The lines for a run of `check --format json` and one of `render`.
    pub fn outcome(&self, check: &Run, render: &Run) -> Vec<String> {
        let mut lines: Vec<String> = check.all("workloads").iter().map(workload).collect();
        for budget in check.all("budgets") {
            if let Some(evictions) = budget["evictions"]["atMin"].as_u64() {
                lines.push(format!("{} allows {evictions}", text(&budget["name"])));
            }
        }
        lines.extend(render.documents().iter().map(generated));
        for finding in check.all("findings") {
            if !LEFT_OUT.contains(&text(&finding["rule"]).as_str()) {
                lines.push(self.finding(&finding));
            }
        }
        lines
    }

    fn finding(&self, finding: &Value) -> String {
        let [severity, rule, name] = [
            &finding["severity"],
            &finding["rule"],
            &finding["object"]["name"],
        ]
        .map(text);
        let line = finding["line"]
            .as_u64()
            .and_then(|number| self.manifests.lines().nth(number as usize - 1));
        let place = line.map(|line| format!(" at `{}`", line.trim()));
        format!("{severity} {rule} on {name}{}", place.unwrap_or_default())
    }
}

fn workload(row: &Value) -> String {
    let (min, max) = (&row["replicas"]["min"], &row["replicas"]["max"]);
    let sizes = if row["size"]["state"] != "known" {
        "unknown".to_owned()
    } else if min == max {
        min.to_string()
    } else if max == i32::MAX {
        format!("{min}..")
    } else {
        format!("{min}..{max}")
    };
    let budgets: Vec<String> = list(&row["budgets"]).iter().map(text).collect();
    let under = if budgets.is_empty() { "" } else { ", under " };
    format!(
        "{}/{}: {sizes}{under}{}",
        text(&row["kind"]),
        text(&row["name"]),
        budgets.join(" and ")
    )
}

fn generated(budget: &Value) -> String {
    let selector = &budget["spec"]["selector"];
    let short = |key: &str| key.rsplit('/').next().unwrap().to_owned();
    let mut terms = Vec::new();
    for (key, value) in selector["matchLabels"].as_object().into_iter().flatten() {
        terms.push(format!("{}={}", short(key), text(value)));
    }
    for term in list(&selector["matchExpressions"])
        .iter()
        .filter(|it| it["key"] != "job-name")
    {
        let mut words = vec![short(&text(&term["key"])), text(&term["operator"])];
        words.extend(list(&term["values"]).iter().map(text));
        terms.push(words.join(" "));
    }

    let summary = super::summary(budget);
    format!(
        "generates {} on {}",
        summary.split_once('/').unwrap().1,
        terms.join(", ")
    )
}
