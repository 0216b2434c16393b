//! Chooses the proxy for a URL as git does. Neither libgit2 nor ureq takes all that `NO_PROXY` may hold.

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

use super::env::variable;

/// `configured` is git's `http.proxy`, which beats the environment. An empty one means none.
pub fn for_url(url: &str, configured: Option<String>) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    let in_any_case = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    let scheme = uri.scheme_str().filter(|it| it.starts_with("http"))?;
    let proxy = configured
        .or_else(|| in_any_case(&format!("{scheme}_proxy")))
        .or_else(|| in_any_case("all_proxy"))
        .filter(|it| {
            !it.is_empty() && !is_exempt(&uri, &in_any_case("no_proxy").unwrap_or_default())
        })?;
    Some(if proxy.contains("://") {
        proxy
    } else {
        format!("http://{proxy}")
    })
}

/// The list has names, domains, addresses and CIDR ranges, parted by commas or spaces.
fn is_exempt(uri: &Uri, list: &str) -> bool {
    let own_port = format!(
        ":{}",
        uri.port_u16()
            .unwrap_or(if uri.scheme_str() == Some("http") {
                80
            } else {
                443
            })
    );
    let entries: Vec<&str> = list
        .split([',', ' '])
        .map(|it| it.trim_start_matches("*.").trim_end_matches(&own_port))
        .collect();
    let matcher = Matcher::builder()
        .all("http://proxy")
        .no(entries.join(","))
        .build();
    entries.contains(&"*") || matcher.intercept(uri).is_none()
}

#[cfg(test)]
mod tests {
    use super::is_exempt;

    #[test]
    fn no_proxy_takes_ranges_domains_ports_and_spaces() {
        for (url, list, expected) in [
            ("https://10.1.2.3", "localhost, 10.0.0.0/8", true),
            ("https://11.1.2.3", "localhost 10.0.0.0/8", false),
            ("https://git.corp.example", "a.example .corp.example", true),
            ("https://git.corp.example", "*.corp.example", true),
            ("https://notcorp.example", "corp.example", false),
            ("http://git.example:3000", "git.example:3000", true),
            ("http://git.example", "git.example:3000", false),
            ("http://127.0.0.1", "*", true),
            ("http://git.example", "", false),
        ] {
            assert_eq!(
                is_exempt(&url.parse().unwrap(), list),
                expected,
                "{url} {list}"
            );
        }
    }
}
