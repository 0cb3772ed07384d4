//! TLS, with as much checking of the server as `sslmode` asks for.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use rustls::CertificateError::{NotValidForName, NotValidForNameContext};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::version::{TLS12, TLS13};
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
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier::new(address, &provider)?;
    let versions: &[_] = match (
        address.is("ssl_min_protocol_version", "TLSv1.3"),
        address.is("ssl_max_protocol_version", "TLSv1.2"),
    ) {
        (false, false) => &[&TLS13, &TLS12],
        (false, true) => &[&TLS12],
        (true, false) => &[&TLS13],
        (true, true) => {
            return Err(address.refusal("ssl_min_protocol_version", "is above the maximum"));
        }
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let own = address.file("sslcert", ".postgresql/postgresql.crt");
    let own = own.filter(|_| !address.is("sslcertmode", "disable"));
    let mut config = match (own, address.file("sslkey", ".postgresql/postgresql.key")) {
        (Some(own), Some(key)) => {
            let key =
                PrivateKeyDer::from_pem_file(&key).map_err(|error| unreadable(&key, error))?;
            builder.with_client_auth_cert(read_pem(&own, "certificate")?, key).map_err(unusable)?
        }
        (Some(_), None) => return Err(address.refusal("sslcert", "needs sslkey")),
        (None, _) => builder.with_no_client_auth(),
    };
    config.enable_sni = !address.is("sslsni", "0");
    Ok(MakeRustlsConnect::new(config))
}

fn read_pem<T: PemObject>(path: &Path, what: &str) -> Result<Vec<T>> {
    match T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => Err(unreadable(path, format!("it holds no {what}"))),
        read => read.map_err(|error| unreadable(path, error)),
    }
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::Address(format!("cannot read {}: {cause}", path.display()))
}

fn unusable(cause: impl Display) -> Error {
    Error::Address(format!("TLS cannot be set up: {cause}"))
}

#[derive(Debug)]
struct Verifier {
    /// Without it, the connection is encrypted but the server may be anyone.
    chain: Option<Arc<WebPkiServerVerifier>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(address: &Address, provider: &Arc<CryptoProvider>) -> Result<Self> {
        let algorithms = provider.signature_verification_algorithms;
        let mode = address.get("sslmode").unwrap_or_default();
        let system = address.get("sslrootcert") == Some("system");
        let private = address.file("sslrootcert", ".postgresql/root.crt").filter(|_| !system);
        let trusted = match &private {
            Some(path) => read_pem(path, "certificate")?,
            None if system || mode.starts_with("verify") => {
                rustls_native_certs::load_native_certs().certs
            }
            None if address.get("sslcrl").is_some() => {
                return Err(address.refusal("sslcrl", "needs sslrootcert"));
            }
            None => return Ok(Self { chain: None, checks_name: false, algorithms }),
        };
        let mut roots = RootCertStore::empty();
        if roots.add_parsable_certificates(trusted).0 == 0 {
            return Err(unusable("there is no usable root certificate"));
        }
        let revoked = match address.file("sslcrl", ".postgresql/root.crl") {
            Some(path) => read_pem(&path, "revocation list")?,
            None => Vec::new(),
        };
        let chain = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
            .with_crls(revoked)
            .enforce_revocation_expiration()
            .build()
            .map_err(unusable)?;
        // Anyone can have a certificate that the system trusts, so then the name is always checked.
        let checks_name = mode == "verify-full" || private.is_none();
        Ok(Self { chain: Some(chain), checks_name, algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(chain) = &self.chain else { return Ok(ServerCertVerified::assertion()) };
        match chain.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The name is checked last, so all else is in order.
            Err(rustls::Error::InvalidCertificate(
                NotValidForName | NotValidForNameContext { .. },
            )) if !self.checks_name => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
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
