//! What the names of directories say about what they hold.

use crate::source::repo::files::Tree;
use crate::text::paths;

/// The directories in one of these are named after clusters or stages.
const STAGE_PARENTS: [&str; 9] = [
    "overlays",
    "overlay",
    "envs",
    "env",
    "environments",
    "environment",
    "clusters",
    "stages",
    "targets",
];

const STAGE_WORDS: [&str; 14] = [
    "dev",
    "development",
    "test",
    "testing",
    "qa",
    "uat",
    "int",
    "integration",
    "stage",
    "staging",
    "preprod",
    "prd",
    "prod",
    "production",
];

const BASE_WORDS: [&str; 6] = ["base", "bases", "common", "shared", "all", "template"];

/// At any depth, these hold what is not deployed.
const EXAMPLES: [&str; 8] = [
    "examples",
    "samples",
    "tests",
    "fixtures",
    "test-data",
    "test_data",
    "e2e",
    "demos",
];

/// These do too at the top, unless they lie beside a stage. Further down they are often an app, a
/// namespace or a stage.
const EXAMPLES_AT_TOP: [&str; 6] = ["example", "sample", "test", "docs", "doc", "hack"];

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(['-', '_', '.'])
        .any(|word| words.contains(&word))
}

pub fn is_stage(name: &str) -> bool {
    has_word(name, &STAGE_WORDS)
}

/// Whether a directory that is not deployed holds tests, and not examples.
pub fn is_tests(directory: &str) -> bool {
    has_word(
        paths::file_name(directory),
        &["test", "tests", "e2e", "fixtures"],
    )
}

/// `prod` and `production` are one stage.
pub fn usual_spelling(name: &str) -> &str {
    match name {
        "prd" | "production" => "prod",
        "stage" | "stg" => "staging",
        "development" => "dev",
        "testing" => "test",
        other => other,
    }
}

pub fn is_base(name: &str) -> bool {
    has_word(name, &BASE_WORDS)
}

/// What follows the last directory such as `overlays`: `prod/eu` for `web/overlays/prod/eu`.
pub fn declared_stage(directory: &str) -> Option<&str> {
    let parent = paths::ancestors(directory)
        .skip(1)
        .find(|it| STAGE_PARENTS.contains(&paths::file_name(it)))?;
    paths::below(parent, directory)
}

/// The same, or else the directory's own name, with its parent's if it says little: `prod/01`.
pub fn stage(directory: &str) -> &str {
    let name = paths::file_name(directory);
    let says_little = is_base(name) || name == "resources" || name.parse::<u32>().is_ok();
    let with_parent =
        paths::below(paths::parent(paths::parent(directory)), directory).filter(|_| says_little);
    declared_stage(directory).or(with_parent).unwrap_or(name)
}

/// The outermost directory of tests or examples that holds `directory`. Only what lies below the
/// searched paths counts, so that one can ask for such a directory.
pub fn examples_around<'d>(
    directory: &'d str,
    searched: &[String],
    tree: &Tree,
) -> Option<&'d str> {
    let top = searched
        .iter()
        .filter(|path| paths::contains(path, directory))
        .max_by_key(|path| path.len())?;
    let is_examples = |candidate: &&str| {
        let (parent, name) = (paths::parent(candidate), paths::file_name(candidate));
        let is_listed =
            EXAMPLES.contains(&name) || (parent == top && EXAMPLES_AT_TOP.contains(&name));
        let is_other_stage = |sibling: &String| {
            sibling != name
                && is_stage(sibling)
                && !sibling.contains("test")
                && tree.is_dir(&paths::join(parent, sibling))
        };
        let may_be_stage = ["test", "e2e"].contains(&name);
        // `example-demo` beside `prod` is a pattern for more overlays.
        let is_pattern =
            name.starts_with("example-") && tree.names_in(parent).iter().any(is_other_stage);
        is_pattern
            || is_listed
                && !STAGE_PARENTS.contains(&paths::file_name(parent))
                && !(may_be_stage && tree.names_in(parent).iter().any(is_other_stage))
    };
    paths::ancestors(directory)
        .take_while(|it| it != top)
        .filter(is_examples)
        .last()
}
