//! Lets a client certificate of X.509 version 1 be used, as kubectl does. MicroK8s issues those.
//!
//! rustls parses a client's own certificate only to compare it with the private key, and its parser takes
//! nothing but version 3. It skips that comparison for a key that does not tell its public half. The API
//! server makes the same comparison in the handshake.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, KeyProvider, ring};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};

/// kube takes no provider but the process's default.
pub fn accept_any_version() {
    #[expect(
        deprecated,
        reason = "the other provider would add a second crypto library to build"
    )]
    let provider = CryptoProvider {
        key_provider: &Keys,
        ..ring::default_provider()
    };
    // It fails only if the client of another cluster has installed it already.
    let _ = provider.install_default();
}

#[derive(Debug)]
struct Keys;

#[derive(Debug)]
struct OnlySigning(Arc<dyn SigningKey>);

impl KeyProvider for Keys {
    fn load_private_key(&self, key: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        Ok(Arc::new(OnlySigning(ring::sign::any_supported_type(&key)?)))
    }
}

impl SigningKey for OnlySigning {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        self.0.choose_scheme(offered)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.0.algorithm()
    }
}
