//! Accepts connections, so that neither many clients nor silent ones can use up the server.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::Semaphore};

pub(super) struct Limits {
    /// Further clients wait in the system's backlog.
    connections: usize,
    /// For a request's headers, counted from the connection's start or its last response.
    header_time: Duration,
    /// For the requests in hand, once the server is told to stop.
    shutdown_time: Duration,
}

/// More connections than the queue has places, so that a busy server can still say so, and fewer than the 1,024 files
/// that a process may usually open.
pub(super) const LIMITS: Limits =
    Limits { connections: 768, header_time: Duration::from_secs(30), shutdown_time: Duration::from_secs(20) };

pub(super) async fn serve(mut listener: TcpListener, routes: Router, limits: &Limits, stop: impl Future<Output = ()>) {
    let (room, open) = (Arc::new(Semaphore::new(limits.connections)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits.header_time);
    let mut stop = pin!(stop);
    loop {
        // axum's `accept` waits out a lack of file descriptors.
        let next = async { (Arc::clone(&room).acquire_owned().await, Listener::accept(&mut listener).await) };
        let (place, (stream, _)) = tokio::select! {
            next = next => next,
            () = &mut stop => break,
        };
        stream.set_nodelay(true).ok();
        let connection =
            open.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone())));
        tokio::spawn(async move {
            connection.await.ok();
            drop(place);
        });
    }
    drop(listener);
    tokio::time::timeout(limits.shutdown_time, open.shutdown()).await.ok();
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    use super::*;

    #[tokio::test]
    async fn a_client_that_never_ends_its_headers_loses_its_place_to_the_next() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let limits = Limits { connections: 1, header_time: Duration::from_millis(200), ..LIMITS };
        let clients = async {
            let mut slow = TcpStream::connect(address).await.unwrap();
            slow.write_all(b"GET / HTTP/1.1\r\n").await.unwrap();
            let mut next = TcpStream::connect(address).await.unwrap();
            next.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
            let mut reply = String::new();
            next.read_to_string(&mut reply).await.unwrap();
            assert!(reply.contains("404"), "{reply}");
            assert_eq!(slow.try_read(&mut [0]).unwrap(), 0, "the first connection must be closed by now");
        };
        serve(listener, Router::new(), &limits, clients).await;
    }
}
