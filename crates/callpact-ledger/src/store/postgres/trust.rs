//! TLS for PostgreSQL, with libpq's levels of trust.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::der::{Decode, EncodeValue};
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use crate::{Error, ErrorKind, Result};

/// What is checked of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trust {
    /// Nothing: `sslmode=require`.
    Anyone,
    /// `sslmode=verify-ca`.
    Issuer,
    /// `sslmode=verify-full`.
    IssuerAndName,
}

pub(super) struct PemFile {
    /// The option, variable or default that named it, for messages.
    pub(super) source: &'static str,
    pub(super) path: PathBuf,
}

pub(super) struct PemFiles {
    pub(super) roots: Option<PemFile>,
    pub(super) certificate: Option<PemFile>,
    pub(super) key: Option<PemFile>,
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    roots: RootCertStore,
    /// A self-signed server's certificate is its own root.
    listed: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn unusable(option: &str, error: impl Display) -> Error {
    ErrorKind::Invalid.error(format!("cannot use the ledger's {option}: {error}"))
}

fn certificates(PemFile { source: option, path }: &PemFile) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = found.map_err(|error| unusable(option, error))?;
    if found.is_empty() { Err(unusable(option, "the file holds no certificate")) } else { Ok(found) }
}

pub(super) fn client_config(trust: Trust, files: &PemFiles) -> Result<ClientConfig> {
    let listed = match &files.roots {
        _ if trust == Trust::Anyone => Vec::new(),
        Some(file) if file.path.as_os_str() != "system" => certificates(file)?,
        _ => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(listed.iter().cloned());
    let provider = crate::tls::provider();
    let verifier = Verifier { trust, roots, listed, algorithms: provider.signature_verification_algorithms };
    let keys = provider.key_provider;
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| unusable("TLS versions", error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    match (&files.certificate, &files.key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(certificate), Some(key)) => {
            let private =
                PrivateKeyDer::from_pem_file(&key.path).map_err(|error| unusable(key.source, error))?;
            let private = keys.load_private_key(private).map_err(|error| unusable(key.source, error))?;
            let pair = CertifiedKey::new(certificates(certificate)?, private);
            if key_of_version_1(&pair.cert[0]).is_none() {
                pair.keys_match().map_err(|error| unusable(key.source, error))?;
            }
            Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair))))
        }
        _ => Err(unusable("sslcert and sslkey", "each needs the other")),
    }
}

/// The public key of an X.509 version 1 certificate. rustls reads only version 3, and signing a request with no
/// extensions, as PostgreSQL's manual does, has long made version 1.
fn key_of_version_1(certificate: &CertificateDer<'_>) -> Option<SubjectPublicKeyInfoOwned> {
    let content = x509_cert::Certificate::from_der(certificate).ok()?.tbs_certificate;
    (content.version == x509_cert::Version::V1).then_some(content.subject_public_key_info)
}

impl Verifier {
    /// Checks that the server holds `key`. This is needed even where any certificate will do, because channel
    /// binding relies on it.
    fn verify_with_key(
        &self,
        key: &SubjectPublicKeyInfoOwned,
        message: &[u8],
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let mut kind = Vec::new();
        key.algorithm.encode_value(&mut kind).map_err(|_| CertificateError::BadEncoding)?;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let valid = of_scheme.flat_map(|(_, algorithms)| *algorithms).any(|algorithm| {
            *algorithm.public_key_alg_id() == *kind
                && algorithm
                    .verify_signature(key.subject_public_key.raw_bytes(), message, signed.signature())
                    .is_ok()
        });
        if valid {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let is_listed = self.listed.contains(own);
        if self.trust == Trust::Anyone || (self.trust == Trust::Issuer && is_listed) {
            return Ok(ServerCertVerified::assertion());
        }
        if key_of_version_1(own).is_some() {
            return Err(rustls::Error::General(
                "the server's certificate is X.509 version 1, whose issuer and name cannot be checked; issue one with a \
                 subjectAltName, or give this very certificate as sslrootcert with sslmode=verify-ca".into(),
            ));
        }
        let parsed = ParsedCertificate::try_from(own)?;
        if !is_listed {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                issuers,
                now,
                self.algorithms.all,
            )?;
        }
        if self.trust == Trust::IssuerAndName {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match key_of_version_1(certificate) {
            Some(key) => self.verify_with_key(&key, message, signed),
            None => verify_tls12_signature(message, certificate, signed, &self.algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match key_of_version_1(certificate) {
            Some(key) => self.verify_with_key(&key, message, signed),
            None => verify_tls13_signature(message, certificate, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
