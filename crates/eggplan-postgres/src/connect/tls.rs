//! TLS, with as much checking of the server as `sslmode` asks for.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use crate::Error;
use crate::error::Result;

pub(super) fn connector(address: &Address) -> Result<MakeRustlsConnect> {
    #[allow(
        deprecated,
        reason = "aws-lc, which has post-quantum key exchange, is a far longer build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let mode = address.get("sslmode").unwrap_or_default();
    let system = address.get("sslrootcert") == Some("system");
    let trusted = match address.file("sslrootcert", ".postgresql/root.crt").filter(|_| !system) {
        Some(path) => Some(certificates(&path)?),
        None if system || mode.starts_with("verify") => {
            Some(rustls_native_certs::load_native_certs().certs)
        }
        None => None,
    };
    // Anyone can have a certificate that the system trusts, so then the name is always checked.
    let is_private = !system && address.file("sslrootcert", ".postgresql/root.crt").is_some();
    let checks_name = trusted.is_some() && (mode == "verify-full" || !is_private);
    let verifier =
        Verifier { trusted, checks_name, algorithms: provider.signature_verification_algorithms };
    let unusable = |error| Error::Address(format!("TLS cannot be set up: {error}"));
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let own = address.file("sslcert", ".postgresql/postgresql.crt");
    let config = match (own, address.file("sslkey", ".postgresql/postgresql.key")) {
        (Some(own), Some(key)) => {
            let key =
                PrivateKeyDer::from_pem_file(&key).map_err(|error| unreadable(&key, error))?;
            builder.with_client_auth_cert(certificates(&own)?, key).map_err(unusable)?
        }
        (Some(_), None) => return Err(Error::Address("sslcert needs sslkey".into())),
        (None, _) => builder.with_no_client_auth(),
    };
    Ok(MakeRustlsConnect::new(config))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => Err(unreadable(path, "it holds no certificate")),
        read => read.map_err(|error| unreadable(path, error)),
    }
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::Address(format!("cannot read {}: {cause}", path.display()))
}

#[derive(Debug)]
struct Verifier {
    /// Without any, the connection is encrypted but the server may be anyone.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(trusted) = &self.trusted {
            let (parsed, mut roots) =
                (ParsedCertificate::try_from(certificate)?, RootCertStore::empty());
            roots.add_parsable_certificates(trusted.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
