//! quinn, whose drivers are tasks and whose timers are tokio's.

use std::sync::Arc;
use std::time::Duration;

use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{ClientConfig, ConnectionError, Endpoint, ServerConfig};

use crate::{on_each_runtime, tasks_of};

#[test]
fn a_stream_carries_a_megabyte_and_an_idle_connection_times_out() {
    on_each_runtime(async || {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let (certificate, loopback) = (made.cert.der().clone(), "127.0.0.1:0".parse().unwrap());
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        let mut settings =
            ServerConfig::with_single_cert(vec![certificate.clone()], key.into()).unwrap();
        let idle = Duration::from_secs(2).try_into().unwrap();
        Arc::get_mut(&mut settings.transport).unwrap().max_idle_timeout(Some(idle));
        let server = Endpoint::server(settings, loopback).unwrap();

        let mut roots = RootCertStore::empty();
        roots.add(certificate).unwrap();
        let mut client = Endpoint::client(loopback).unwrap();
        client
            .set_default_client_config(ClientConfig::with_root_certificates(roots.into()).unwrap());
        let connecting = client.connect(server.local_addr().unwrap(), "localhost").unwrap();
        let (near, far) = tokio::join!(connecting, async { server.accept().await.unwrap().await });
        let (near, far) = (near.unwrap(), far.unwrap());
        assert_eq!(tasks_of("quinn").len(), 4, "two endpoints and two connections");

        let sent = Vec::from_iter((0..1 << 20).map(|index| (index % 251) as u8));
        let send = async {
            let mut stream = near.open_uni().await.unwrap();
            stream.write_all(&sent).await.unwrap();
            stream.finish().unwrap();
        };
        let receive =
            async { far.accept_uni().await.unwrap().read_to_end(usize::MAX).await.unwrap() };
        assert!(tokio::join!(send, receive).1 == sent);
        assert_eq!(near.closed().await, ConnectionError::TimedOut);
    });
}
