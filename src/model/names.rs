//! The names and labels that the API server accepts. A name that passes is safe in a path.

fn is_word(text: &str, is_edge: fn(&u8) -> bool, inside: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes.iter().all(|b| is_edge(b) || inside.contains(b))
}

fn is_dns_part(text: &str) -> bool {
    is_word(text, |b| b.is_ascii_lowercase() || b.is_ascii_digit(), b"-")
}

pub fn is_namespace(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

pub fn is_object_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, u8::is_ascii_alphanumeric, b"-_."))
}

pub fn is_label_key(text: &str) -> bool {
    let name = match text.split_once('/') {
        Some((prefix, name)) if is_object_name(prefix) => name,
        Some(_) => return false,
        None => text,
    };
    !name.is_empty() && is_label_value(name)
}

/// The API group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// "shop/web", or "web" with no namespace.
pub fn qualified(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(
        || name.to_owned(),
        |namespace| format!("{namespace}/{name}"),
    )
}

pub const NAME_RULE: &str =
    "lower-case letters, digits, `-` and `.`, up to 253, with a letter or digit at each end";
pub const NAMESPACE_RULE: &str =
    "lower-case letters, digits and `-`, up to 63, with a letter or digit at each end";
pub const LABEL_RULE: &str =
    "letters, digits, `-`, `_` and `.`, up to 63, with a letter or digit at each end";

/// `monitoring.coreos.com/v1`, or `apps/v1/Deployment`.
pub fn is_api(text: &str) -> bool {
    let is_version = |part: &str| {
        let rest = part.strip_prefix('v').unwrap_or_default();
        rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains('.')
    };
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || "./-".contains(c))
        && text.split('/').count() <= 3
        && text.split('/').nth(1).is_some_and(is_version)
}

/// Whether it is one version with three numbers, such as `v1.2.3-rc.1`, and no range.
pub fn is_exact_version(text: &str) -> bool {
    let core = text.trim_start_matches('v').split(['-', '+']).next();
    let numbers: Vec<&str> = core.unwrap_or_default().split('.').collect();
    numbers.len() == 3
        && numbers.iter().all(|part| part.parse::<u64>().is_ok())
        && !text.contains([' ', '|', ','])
}

/// Whether Argo CD takes a revision for a range. A plain version such as `1.2` is the name of a tag to it.
pub fn is_version_range(text: &str) -> bool {
    text.contains(['*', '<', '>', '=', '~', '^', '|', ' '])
        || text
            .split('.')
            .skip(1)
            .any(|part| part.eq_ignore_ascii_case("x"))
}
