//! Turns the discovered names of environments, which are paths, into names that a person would give.

use crate::source::repo::scan::names::is_stage;

/// A name may have 63 characters, and may need a number at its end.
const LONGEST_NAME: usize = 56;

/// Directories that say how a repo is laid out, and not which cluster something is for.
const LAYOUT_WORDS: [&str; 14] = [
    ".",
    "..",
    "overlays",
    "overlay",
    "envs",
    "environments",
    "clusters",
    "k8s",
    "kubernetes",
    "kustomize",
    "manifests",
    "deploy",
    "src",
    "apps",
];

/// One name for each, in the same order. `clusters/prod` beside `clusters/staging` gives `prod`.
pub fn shorten(discovered: &[&str]) -> Vec<String> {
    let all: Vec<Vec<&str>> = discovered.iter().map(|name| words_of(name)).collect();
    let mut names: Vec<String> = Vec::new();
    for (index, own) in all.iter().enumerate() {
        let others = all.iter().enumerate().filter(|(other, _)| *other != index);
        let stem = as_name(&distinctive(
            own,
            others.map(|(_, words)| words.as_slice()).collect(),
        ));

        // Only paths that differ in nothing but punctuation or layout words are left to number.
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        let name = [stem.clone()]
            .into_iter()
            .chain(numbered)
            .find(|it| !names.contains(it));
        names.extend(name);
    }
    names
}

fn words_of(name: &str) -> Vec<&str> {
    let name = name.trim_end_matches(".gotmpl").trim_end_matches(".yaml");
    let all: Vec<&str> = name
        .split(['/', '@'])
        .filter(|it| !matches!(*it, "." | ".."))
        .collect();
    let telling: Vec<&str> = all
        .iter()
        .copied()
        .filter(|it| !LAYOUT_WORDS.contains(it))
        .collect();
    if telling.is_empty() { all } else { telling }
}

/// The last word, with as few of those before it as tell it from the others that end the same way.
/// A last word that all of them have, as `flux-system` may be, tells nothing and is left out.
fn distinctive<'w>(own: &[&'w str], mut rivals: Vec<&[&'w str]>) -> Vec<&'w str> {
    let Some((last, before)) = own.split_last() else {
        return Vec::new();
    };
    let is_in_all = !rivals.is_empty() && rivals.iter().all(|it| it.last() == Some(last));
    rivals.retain(|it| it.last() == Some(last));

    let mut words = if is_in_all && !before.is_empty() {
        Vec::new()
    } else {
        vec![*last]
    };
    for word in before.iter().rev() {
        let count = rivals.len();
        rivals.retain(|it| it.contains(word));
        // `prod/us-east-1` beside `staging/eu-west-1` is known by its stage too.
        let tells_stage = is_stage(word) && !words.iter().any(|word| is_stage(word));
        if rivals.len() < count || tells_stage {
            words.insert(0, word);
        }
    }
    if words.is_empty() { vec![last] } else { words }
}

fn as_name(words: &[&str]) -> String {
    let name = words
        .join("-")
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    match name[..name.len().min(LONGEST_NAME)].trim_matches('-') {
        "" => "main".to_owned(),
        name => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::shorten;

    #[test]
    fn names_are_as_short_as_tells_them_apart() {
        assert_eq!(
            shorten(&["clusters/prod", "clusters/staging", "."]),
            ["prod", "staging", "main"]
        );
        assert_eq!(
            shorten(&["prod/eu", "prod/us", "staging/eu"]),
            ["prod-eu", "prod-us", "staging-eu"]
        );
        assert_eq!(shorten(&["east/flux", "west/flux"]), ["east", "west"]);
        assert_eq!(
            shorten(&[
                "src/web/k8s/overlays/prod",
                "src/api/k8s/overlays/prod",
                "prod",
                "argocd@lab"
            ]),
            ["web-prod", "api-prod", "prod", "lab"]
        );
    }
}
