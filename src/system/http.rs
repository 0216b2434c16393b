//! An HTTP client with the run's certificates, proxy and time limit.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, TlsProvider, parse_pem};
use ureq::{Agent, Proxy};

use super::proxy;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// More certificates to trust.
    pub ca_file: Option<&'a Path>,
    pub timeout: Duration,
}

/// A client for the host of `url`. It follows no redirect, so that a token stays with that host.
pub fn agent(url: &str, Settings { ca_file, timeout }: Settings) -> Result<Agent> {
    let proxy = proxy::for_url(url, None)
        .map(|it| Proxy::new(&it))
        .transpose();

    // This is the TLS library that git uses, so one `--ca-file` means the same to both. rustls would refuse
    // a self-signed certificate that is marked as a CA, which is what `openssl req -x509` makes.
    let tls = TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(trusted_certificates(ca_file)?)
        .build();
    let config = Agent::config_builder()
        .tls_config(tls)
        .proxy(
            proxy
                .ok()
                .context("the address of the proxy is not valid")?,
        )
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("pdbops/", env!("CARGO_PKG_VERSION")))
        .build();
    Ok(config.into())
}

/// The system's certificate authorities, and those in `ca_file`.
fn trusted_certificates(ca_file: Option<&Path>) -> Result<RootCerts> {
    let mut certificates = Vec::new();
    for der in rustls_native_certs::load_native_certs().certs {
        certificates.push(Certificate::from_der(&der).to_owned());
    }

    if let Some(path) = ca_file {
        let pem = fs::read(path)
            .with_context(|| format!("cannot read certificates from {}", path.display()))?;
        for item in parse_pem(&pem) {
            if let Ok(PemItem::Certificate(certificate)) = item {
                certificates.push(certificate);
            }
        }
    }
    Ok(RootCerts::new_with_certs(&certificates))
}
