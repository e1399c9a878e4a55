//! Makes a serving certificate under a CA of its own.
//!
//! The CA signs once and its key is thrown away, so nothing that is stored can make another certificate.

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use time::OffsetDateTime;

use super::Pair;

/// How far behind ours an API server's clock may be.
pub const BACKDATE_SECONDS: i64 = 3600;

pub fn now() -> i64 {
    OffsetDateTime::now_utc().unix_timestamp()
}

/// Makes a key and a chain, which holds the certificate and then its CA.
pub fn issue(names: &[String], now: i64, lifetime_seconds: i64) -> Result<Pair> {
    let from = OffsetDateTime::from_unix_timestamp(now - BACKDATE_SECONDS)?;
    let to = OffsetDateTime::from_unix_timestamp(now + lifetime_seconds)?;
    let params = |names: &[String], common_name: &str| -> Result<CertificateParams> {
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, common_name);
        params.not_before = from;
        params.not_after = to;
        Ok(params)
    };
    let mut ca = params(&[], &format!("placement-guard CA {now}"))?;
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

    let mut leaf = params(names, "placement-guard")?;
    let key = KeyPair::generate()?;
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.use_authority_key_identifier_extension = true;
    Pair::parse(&(leaf.signed_by(&key, &ca)?.pem() + &ca.pem()), &key.serialize_pem())
}

pub fn for_loopback() -> Result<Pair> {
    issue(&["localhost".into(), "127.0.0.1".into(), "::1".into()], now(), 30 * 24 * 3600)
}
