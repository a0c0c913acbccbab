//! The `oidc` auth-provider, against an identity provider whose refresh tokens are good for one use.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use crate::harness::{Answer, Authority, Stub, Unpend, incident};

struct Provider {
    issuer: String,
    authority: Authority,
    /// The refresh token that is good now is `refresh-N`, for this N.
    refreshes: Arc<AtomicU32>,
}

fn id_token(expiry: i64) -> String {
    format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(json!({ "exp": expiry }).to_string()))
}

impl Provider {
    /// Each id-token that it gives has this expiry.
    fn start(expiry: i64) -> Self {
        let (listener, authority) = (TcpListener::bind("127.0.0.1:0").unwrap(), Authority::new());
        let identity = authority.issue("provider");
        let chain = vec![CertificateDer::from_pem_slice(identity.certificate.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
        #[allow(deprecated, reason = "it takes ring, as unpend does")]
        let tls = Arc::new(rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap());
        let own = Self {
            issuer: format!("https://{}", listener.local_addr().unwrap()),
            authority,
            refreshes: Arc::default(),
        };
        let (endpoint, refreshes) = (format!("{}/token", own.issuer), own.refreshes.clone());
        let answer = move |form: &str| {
            let count = refreshes.load(Ordering::SeqCst);
            if form.is_empty() {
                (200, json!({ "token_endpoint": endpoint }))
            } else if form.replace("%2D", "-").contains(&format!("refresh_token=refresh-{count}")) {
                refreshes.store(count + 1, Ordering::SeqCst);
                let next = format!("refresh-{}", count + 1);
                (200, json!({ "access_token": "a", "id_token": id_token(expiry), "refresh_token": next }))
            } else {
                (400, json!({ "error": "invalid_grant", "message": form }))
            }
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = serve(
                    rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), stream),
                    &answer,
                );
            }
        });
        own
    }

    /// With an id-token that has expired, and no client secret.
    fn user(&self) -> Value {
        json!({ "auth-provider": { "name": "oidc", "config": {
            "idp-issuer-url": self.issuer,
            "idp-certificate-authority-data": BASE64_STANDARD.encode(self.authority.certificate()),
            "client-id": "kubernetes",
            "id-token": id_token(1),
            "refresh-token": "refresh-0",
        } } })
    }

    fn refreshes(&self) -> u32 {
        self.refreshes.load(Ordering::SeqCst)
    }
}

fn serve(
    mut stream: rustls::StreamOwned<rustls::ServerConnection, TcpStream>,
    answer: impl Fn(&str) -> (u16, Value),
) -> std::io::Result<()> {
    let mut reader = BufReader::new(&mut stream);
    let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()).max();
    let (code, body) = answer(&std::io::read_to_string(reader.take(length.unwrap_or(0)))?);
    let body = body.to_string();
    let head = format!("Content-Type: application/json\r\nConnection: close\r\nContent-Length: {}", body.len());
    write!(stream, "HTTP/1.1 {code} X\r\n{head}\r\n\r\n{body}").and_then(|()| stream.flush())
}

const FAR_OFF: i64 = 32_000_000_000;

#[test]
fn new_tokens_are_saved_and_used_until_they_expire() {
    let (stub, provider) = (Stub::start(), Provider::start(FAR_OFF));
    stub.misbehave(|request| (request.token() != id_token(FAR_OFF)).then_some(Answer::Status(401)));
    let kubeconfig = stub.kubeconfig().user(provider.user());
    let unpend = Unpend::with(&kubeconfig);
    unpend.explain_stuck(&[]);
    unpend.explain_stuck(&[]);
    assert_eq!(provider.refreshes(), 1);

    let mut expected = kubeconfig.to_json();
    let config = &mut expected["users"][0]["user"]["auth-provider"]["config"];
    (config["id-token"], config["refresh-token"]) = (json!(id_token(FAR_OFF)), json!("refresh-1"));
    let saved = std::fs::read_to_string(unpend.path("kubeconfig")).unwrap();
    assert_eq!(serde_saphyr::from_str::<Value>(&saved).unwrap(), expected);

    let outcome = Unpend::with(&kubeconfig).run(&["explain"]);
    outcome.assert_error(&["OIDC", "400", "log in again"]);
    assert!(!outcome.stderr.contains("refresh"), "{outcome:?}");
}

#[test]
fn what_cannot_be_saved_is_not_spent() {
    let (stub, provider) = (Stub::start(), Provider::start(FAR_OFF));
    let unpend = Unpend::with(&stub.kubeconfig().user(provider.user()));
    unpend.write("kubeconfig.lock", "");
    unpend.run(&["explain"]).assert_error(&["can't be saved", "kubeconfig.lock"]);
    assert_eq!(provider.refreshes(), 0);
}

#[test]
#[ignore = "needs a control plane"]
fn kubectl_goes_on_from_where_unpend_has_left_the_login() {
    // Its tokens are over at once, so that each program must renew the login.
    let (plane, provider) = (incident(), Provider::start(2));
    let mut user = provider.user();
    let identity = plane.authority.issue("ana");
    user["client-certificate-data"] = json!(BASE64_STANDARD.encode(identity.certificate));
    user["client-key-data"] = json!(BASE64_STANDARD.encode(identity.key));
    plane.kubectl(&["create", "clusterrolebinding", "ana", "--clusterrole=cluster-admin", "--user=ana"]);
    let unpend = Unpend::with(&plane.kubeconfig().user(user));
    for round in 1..=2 {
        unpend.explain_stuck(&[]);
        let kubectl = unpend.kubectl(&["get", "--raw", "/api/v1/pods"]);
        assert_eq!((kubectl.code, provider.refreshes()), (Some(0), 2 * round), "{kubectl:?}");
    }
}
