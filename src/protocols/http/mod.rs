//! The System One HTTP API over a judge. No request leaves anything behind, so replicas are interchangeable.

mod body;
mod connections;
mod queue;

use std::{
    hash::{BuildHasher, RandomState},
    io::Write,
    net::TcpListener,
    sync::Arc,
    time::Instant,
};

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::signal::unix::{SignalKind, signal};

use self::queue::{Place, Queue};
use crate::judge::{Judge, JudgeError};

/// The official SDKs ask for the second unless told otherwise.
const MODEL_NAMES: [&str; 2] = ["kev-latest", "jev-latest"];

struct Server {
    queue: Queue,
    /// Comparing digests takes no longer for a key that is nearly right.
    key_digest: Option<[u8; 32]>,
}

struct Failure {
    status: StatusCode,
    detail: Value,
}

/// Serves until interrupted or terminated, and then finishes the requests in hand.
pub fn serve(listener: TcpListener, judge: Arc<dyn Judge>, key: Option<&SecretString>) -> anyhow::Result<()> {
    let key_digest = key.map(|key| Sha256::digest(key.expose_secret()).into());
    listener.set_nonblocking(true)?;
    // One thread moves the bytes, and the model keeps the other cores.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let routes = Router::new()
            .route("/v1/systemone", post(answer))
            .route("/v1/models", get(models))
            .route("/health", get(async || Json(json!({"status": "ok"}))))
            .fallback(async || Failure::new(StatusCode::NOT_FOUND, "use POST /v1/systemone or GET /v1/models"))
            .layer(axum::middleware::map_response(with_request_id))
            .with_state(Arc::new(Server { queue: Queue::start(judge), key_digest }));
        let stop = stop_signal()?;
        writeln!(anstream::stderr(), "listening on http://{}", listener.local_addr()?).ok();
        connections::serve(tokio::net::TcpListener::from_std(listener)?, routes, &connections::LIMITS, stop).await;
        Ok(())
    });
    runtime.shutdown_background();
    result
}

fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

async fn answer(State(server): State<Arc<Server>>, headers: HeaderMap, body: Body) -> Result<Json<Value>, Failure> {
    let started = Instant::now();
    // Taken before the body is kept, so that the queue bounds memory too.
    let place = match server.admit(&headers) {
        Ok(place) => place,
        Err(refusal) => {
            body::receive(body, 0).await.ok();
            return Err(refusal);
        }
    };
    let request = body::read(&headers, body).await?;
    let model = request.model.clone().unwrap_or_else(|| MODEL_NAMES[0].into());
    let response = place.ask(request).await.map_err(|error| match error {
        JudgeError::Refused(why) => Failure::new(StatusCode::UNPROCESSABLE_ENTITY, why),
        error => Failure::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
    })?;
    let latency = started.elapsed().as_millis() as u64;
    Ok(Json(json!({"model": model, "answers": response.answers, "usage": response.usage, "latency_ms": latency})))
}

async fn models(State(server): State<Arc<Server>>, headers: HeaderMap) -> Result<Json<Value>, Failure> {
    server.authorise(&headers)?;
    // A checkpoint does not record when it was released.
    let about = |name| json!({"name": name, "description": "The Kev model that this server runs", "release_date": ""});
    Ok(Json(json!({"models": MODEL_NAMES.map(about)})))
}

async fn with_request_id(mut response: Response) -> Response {
    let id = HeaderValue::from(RandomState::new().hash_one(()));
    response.headers_mut().insert("x-typesafe-request-id", id);
    response
}

impl Server {
    fn admit(&self, headers: &HeaderMap) -> Result<Place<'_>, Failure> {
        self.authorise(headers)?;
        self.queue.reserve().ok_or_else(|| {
            Failure::new(StatusCode::TOO_MANY_REQUESTS, format!("{} requests are waiting; try again", queue::CAPACITY))
        })
    }

    fn authorise(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let key = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim());
        if self.key_digest.is_none() || self.key_digest == key.map(|key| Sha256::digest(key).into()) {
            return Ok(());
        }
        Err(Failure::new(StatusCode::UNAUTHORIZED, "send this server's KEV_API_KEY as a bearer token"))
    }
}

impl Failure {
    fn new(status: StatusCode, detail: impl Into<Value>) -> Self {
        Self { status, detail: detail.into() }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::TOO_MANY_REQUESTS => Some([(header::RETRY_AFTER, "1")]),
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            _ => None,
        };
        (self.status, advice, Json(json!({"detail": self.detail}))).into_response()
    }
}
