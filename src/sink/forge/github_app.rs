//! Logs in as a GitHub App: signs a short-lived JWT, and trades that for a token to one repository.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::Method;
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use secrecy::SecretString;
use serde_json::json;

use super::{Access, Forge, Kind};
use crate::git::address::Address;
use crate::system::failure::failure;
use crate::system::{clock, secrets};

/// GitHub takes a JWT that lasts up to ten minutes, and advises to date it back for clock drift.
const SECONDS_BACK: i64 = 60;
const SECONDS_VALID: i64 = 540;

/// The token lasts an hour.
pub fn token(
    app_id: &str,
    key_file: &Path,
    address: &Address,
    access: Access,
) -> Result<SecretString> {
    let access = Access {
        forge: Some(Kind::Github),
        ..access
    };
    let forge = Forge::with_token(address, &jwt(app_id, key_file)?, access)?;
    let refused = |error: anyhow::Error| {
        failure(
            format!("cannot log in as GitHub App {app_id}: {error}"),
            "check its id and key, and that it is installed on the repository",
        )
    };

    let installation = forge
        .http
        .get(&forge.path("installation"))
        .map_err(refused)?;
    let id = installation["id"]
        .as_u64()
        .context("GitHub named no installation")?;
    let path = format!("/app/installations/{id}/access_tokens");
    let scope = json!({"repositories": [address.path.rsplit('/').next()]});
    let granted = forge
        .http
        .call(&Method::POST, &path, &scope)
        .map_err(refused)?;
    Ok(secrets::protect(
        granted["token"].as_str().context("GitHub gave no token")?,
    ))
}

fn jwt(app_id: &str, key_file: &Path) -> Result<SecretString> {
    let path = key_file.display();
    let pem =
        std::fs::read(key_file).with_context(|| format!("cannot read the App's key {path}"))?;
    let key = PrivateKeyDer::from_pem_slice(&pem).ok();
    let key = key.and_then(|it| rustls::crypto::ring::sign::any_supported_type(&it).ok());
    let Some(signer) = key.and_then(|it| it.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]))
    else {
        return Err(failure(
            format!("{path} is not an RSA private key in PEM"),
            "use the file that GitHub generates in the App's settings",
        ));
    };

    let now = clock::unix_seconds();
    let claims = json!({"iat": now - SECONDS_BACK, "exp": now + SECONDS_VALID, "iss": app_id});
    let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims];
    let message = parts
        .map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string()))
        .join(".");
    let signature = signer
        .sign(message.as_bytes())
        .map_err(|error| anyhow!("cannot sign with {path}: {error}"))?;
    Ok(secrets::protect(format!(
        "{message}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(signature)
    )))
}
