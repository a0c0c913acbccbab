//! Whom to trust, and how to prove who we are.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::model::Text;
use crate::source::live::error::WAY_ROUND;

/// What a handshake that failed would have taken, if that is something that kubectl has.
pub fn beyond_us(error: &Error) -> Option<&'static str> {
    match error {
        Error::AlertReceived(AlertDescription::HandshakeFailure)
        | Error::PeerIncompatible(_)
        | Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => Some("a type of key or cipher, such as P-521"),
        Error::InvalidCertificate(CertificateError::Other(other)) => match other.0.downcast_ref()? {
            webpki::Error::UnsupportedCertVersion => Some("support for a server certificate of X.509 version 1"),
            _ => None,
        },
        _ => None,
    }
}

pub enum Trust {
    System,
    /// In PEM.
    Authorities(Vec<u8>),
    /// The user has turned verification off.
    Anyone,
}

/// Both in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

#[allow(deprecated, reason = "its successor aws-lc is a large C library, which every install would have to build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn config(trust: &Trust, identity: Option<&Identity>) -> Result<ClientConfig, Text> {
    let provider = provider();
    let verifier = Verifier::new(trust, &provider)?;
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous();
    let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own.certified(&provider)?))),
        None => builder.with_no_client_auth(),
    })
}

impl Identity {
    fn certified(&self, provider: &CryptoProvider) -> Result<CertifiedKey, Text> {
        let key = PrivateKeyDer::from_pem_slice(&self.key).map_err(|_| "its client-key has no unencrypted key")?;
        let key = provider.key_provider.load_private_key(key).map_err(|_| {
            format!("its client-key is of a type that unpend lacks, such as P-521 or RSA below 2048 bits; {WAY_ROUND}")
        })?;
        let certified = CertifiedKey::new(certificates(&self.certificate, "client-certificate")?, key);
        // It is for the server to judge a certificate that rustls can't parse, such as one of X.509 version 1.
        match certified.keys_match() {
            Err(Error::InconsistentKeys(_)) => Err("its client-key is not that of its client-certificate".into()),
            _ => Ok(certified),
        }
    }
}

fn certificates(pem: &[u8], field: &str) -> Result<Vec<CertificateDer<'static>>, Text> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if found.is_empty() { Err(format!("its {field} has no certificate in PEM").into()) } else { Ok(found) }
}

#[derive(Debug)]
struct Verifier {
    /// `None` if verification is off.
    chains: Option<Arc<dyn ServerCertVerifier>>,
    /// A server may show one of the trusted certificates itself, with no chain that leads to another.
    pinned: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    fn new(trust: &Trust, provider: &Arc<CryptoProvider>) -> Result<Self, Text> {
        let mut pinned = Vec::new();
        let chains: Option<Arc<dyn ServerCertVerifier>> = match trust {
            Trust::Anyone => None,
            Trust::System => {
                let verifier = rustls_platform_verifier::Verifier::new(provider.clone());
                Some(Arc::new(verifier.map_err(|error| format!("this machine trusts no authority ({error})"))?))
            }
            Trust::Authorities(pem) => {
                pinned = certificates(pem, "certificate-authority")?;
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(pinned.iter().cloned());
                let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
                Some(verifier.map_err(|_| "its certificate-authority has no certificate that can be read")?)
            }
        };
        Ok(Self { chains, pinned, provider: provider.clone() })
    }
}

/// These are found only after the certificate's dates have passed their check.
fn lacks_only_a_chain(error: &CertificateError) -> bool {
    match error {
        CertificateError::UnknownIssuer => true,
        CertificateError::Other(other) => matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)),
        _ => false,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(chains) = &self.chains else { return Ok(ServerCertVerified::assertion()) };
        match chains.verify_server_cert(shown, intermediates, name, ocsp_response, now) {
            Err(Error::InvalidCertificate(error)) if lacks_only_a_chain(&error) && self.pinned.contains(shown) => {
                verify_server_name(&ParsedCertificate::try_from(shown)?, name).map(|()| ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), |_| {
            verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), |_| {
            verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = self.provider.signature_verification_algorithms.supported_schemes();
        // Unverified, any signature will do.
        schemes.extend(self.chains.is_none().then_some(SignatureScheme::ECDSA_NISTP521_SHA512));
        schemes
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

    use super::*;

    #[test]
    fn a_server_that_is_its_own_authority_must_still_be_that_one_by_that_name_and_in_date() {
        let certificate = |last_year| {
            let mut parameters = CertificateParams::new(["api.test".to_owned()]).unwrap();
            parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            parameters.not_after = rcgen::date_time_ymd(last_year, 1, 1);
            parameters.self_signed(&KeyPair::generate().unwrap()).unwrap()
        };
        let accepts = |trusted: &rcgen::Certificate, shown: &rcgen::Certificate, name: &'static str| {
            let verifier = Verifier::new(&Trust::Authorities(trusted.pem().into()), &provider()).unwrap();
            verifier.verify_server_cert(shown.der(), &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        let [own, other, expired] = [4000, 4000, 2001].map(certificate);
        assert!(accepts(&own, &own, "api.test"));
        assert!(!accepts(&own, &own, "other.test"));
        assert!(!accepts(&own, &other, "api.test"));
        assert!(!accepts(&expired, &expired, "api.test"));
    }
}
