//! The serving certificate, which can change while the server runs.

pub mod files;
pub mod issue;
mod rotation;
pub mod self_managed;

use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, Result};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use x509_parser::extensions::GeneralName;

use crate::metrics::Metrics;

/// ring is what kube uses too. rustls marks it deprecated for lacking post-quantum key exchange.
#[allow(deprecated)]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A certificate chain and the key that goes with it.
#[derive(Clone)]
pub struct Pair {
    pub chain_pem: String,
    pub key_pem: String,
    /// When the certificate is valid, in seconds since the epoch.
    pub valid: std::ops::Range<i64>,
    pub names: Vec<String>,
    certified: Arc<CertifiedKey>,
}

impl Pair {
    pub fn parse(chain_pem: &str, key_pem: &str) -> Result<Self> {
        let chain = CertificateDer::pem_slice_iter(chain_pem.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .context("the certificate is not PEM")?;
        let key = PrivateKeyDer::from_pem_slice(key_pem.as_bytes()).context("the key is not a PEM private key")?;
        let (_, leaf) = x509_parser::parse_x509_certificate(chain.first().context("there is no PEM certificate")?)
            .context("the certificate is malformed")?;
        let valid = leaf.validity().not_before.timestamp()..leaf.validity().not_after.timestamp();
        let mut names = Vec::new();
        for name in leaf.subject_alternative_name()?.iter().flat_map(|extension| &extension.value.general_names) {
            if let GeneralName::DNSName(name) = name {
                names.push((*name).into());
            }
        }
        let certified =
            CertifiedKey::from_der(chain.clone(), key, &crypto()).context("the key does not fit the certificate")?;
        Ok(Self { chain_pem: chain_pem.into(), key_pem: key_pem.into(), valid, names, certified: Arc::new(certified) })
    }
}

pub struct Serving {
    pair: RwLock<Option<Arc<Pair>>>,
    metrics: Arc<Metrics>,
}

impl Serving {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self { pair: RwLock::default(), metrics }
    }

    pub fn current(&self) -> Option<Arc<Pair>> {
        self.pair.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, pair: Pair) {
        if self.current().is_none_or(|current| current.chain_pem != pair.chain_pem) {
            tracing::info!(expires = pair.valid.end, names = ?pair.names, "serving a new certificate");
            self.metrics.certificate_expiry.set(pair.valid.end);
            *self.pair.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(pair));
        }
    }

    /// Counts a failure, and logs it unless it is the same as the last.
    fn report(&self, result: Result<()>, last_error: &mut Option<String>) {
        let error = result.err().map(|error| format!("{error:#}"));
        if let Some(error) = &error {
            self.metrics.certificate_errors.inc();
            if last_error.as_ref() != Some(error) {
                tracing::warn!(error, "the certificate cannot be brought up to date; the last good one stays in use");
            }
        }
        *last_error = error;
    }
}

impl std::fmt::Debug for Serving {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Serving").finish_non_exhaustive()
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        self.current().map(|pair| pair.certified.clone())
    }
}
