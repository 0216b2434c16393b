//! Delivers a run's metrics to a file or to a Pushgateway.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use http::{Method, Request};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::report::metrics::{Ending, Metrics, last_success_in};
use crate::system::failure::failure;
use crate::system::http::{Settings, agent};
use crate::system::secrets;
use crate::text::words;

/// A collector reads `*.prom` at any moment, so the text gets that name only once it is whole.
pub fn write_file(path: &Path, metrics: &Metrics, ending: &Ending) -> Result<()> {
    let earlier = fs::read_to_string(path).unwrap_or_default();
    let text = metrics.text(ending, Some(last_success_in(&earlier).unwrap_or(0.0)));

    let write = || -> Result<()> {
        // A rename would put a file in the place of a device such as /dev/stdout.
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            bail!("it is not a regular file");
        }
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o644))
            .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(text.as_bytes())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write the metrics to {}", path.display()))
}

pub struct Pushgateway {
    /// Without its login, and with no `/` at its end.
    url: String,
    authorization: Option<SecretString>,
}

impl Pushgateway {
    pub fn at(text: &str) -> Result<Self> {
        // The message leaves the text out, since it may hold a password.
        let Some(mut url) = Url::parse(text)
            .ok()
            .filter(|it| matches!(it.scheme(), "http" | "https"))
        else {
            return Err(failure(
                "`--metrics-push` is not an http or https URL",
                "give one such as http://pushgateway:9091",
            ));
        };
        let login = url.password().map(|password| {
            let [user, password] =
                [url.username(), password].map(|it| percent_decode_str(it).decode_utf8_lossy());
            format!("{user}:{}", secrets::protect(&*password).expose_secret())
        });
        let _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        Ok(Self {
            url: url.as_str().trim_end_matches('/').to_owned(),
            authorization: login
                .map(|it| secrets::protect(format!("Basic {}", BASE64_STANDARD.encode(it)))),
        })
    }

    pub fn has_login(&self) -> bool {
        self.authorization.is_some()
    }

    /// A success replaces the whole group, so that an environment which is gone leaves no series.
    /// A failure replaces only the gauges that it sends, and so keeps the time of the last success.
    pub fn push(
        &self,
        group: &[(&str, &str)],
        metrics: &Metrics,
        ending: &Ending,
        settings: Settings,
    ) -> Result<()> {
        let mut url = self.url.clone();
        if !url.contains("/metrics/job") {
            url = format!("{}/metrics/job/pdbops", url.trim_end_matches("/metrics"));
            url.extend(group.iter().map(|(label, value)| path_for(label, value)));
        }
        let method = if ending.is_success {
            Method::PUT
        } else {
            Method::POST
        };
        let mut request = Request::builder()
            .method(method)
            .uri(&url)
            .header("Content-Type", "text/plain; version=0.0.4");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization.expose_secret());
        }

        let cause = match agent(&url, settings)?.run(request.body(metrics.text(ending, None))?) {
            Ok(response) if response.status().is_success() => return Ok(()),
            Ok(mut response) => {
                let body = response.body_mut().read_to_string().unwrap_or_default();
                format!(
                    "HTTP {}: {}",
                    response.status().as_u16(),
                    words::truncate(body.trim(), 400)
                )
            }
            Err(error) => error.to_string(),
        };
        Err(failure(
            format!("cannot push the metrics to {}: {cause}", self.url),
            "check `--metrics-push`, the network and any proxy",
        ))
    }
}

/// The gateway takes a value with a `/` in it only in base64.
fn path_for(label: &str, value: &str) -> String {
    if value.starts_with(char::is_alphanumeric)
        && value
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
    {
        format!("/{label}/{value}")
    } else {
        format!("/{label}@base64/{}", BASE64_URL_SAFE.encode(value))
    }
}
