//! Reads a System One request from an HTTP one, within fixed limits.

use std::{io::Read, time::Duration};

use axum::{
    body::Body,
    http::{HeaderMap, StatusCode, header},
};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Failure;
use crate::{judge::Request, protocols::surrogates};

/// Holds for the body as sent and as decompressed.
const MAX_BYTES: usize = 2 << 20;
/// Past this, the connection is cut instead.
const MAX_DROPPED_BYTES: usize = 64 << 20;
const MAX_QUESTIONS: usize = 1024;
/// A request holds its place in the queue while its body arrives.
const UPLOAD_TIME: Duration = Duration::from_secs(30);
/// The 8 MiB that HTTP allows a zstd window. A frame may ask for far more.
const ZSTD_WINDOW_LOG: u32 = 23;

const NO_IMAGES: &str = "this model reads only text; send the request as JSON, without images";

#[derive(Deserialize)]
struct Attachments {
    assets: Option<Map<String, Value>>,
}

pub(super) async fn read(headers: &HeaderMap, body: Body) -> Result<Request, Failure> {
    let header =
        |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_ascii_lowercase();
    let sent = receive(body, MAX_BYTES).await?;
    if header(header::CONTENT_TYPE).starts_with("multipart/") {
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, NO_IMAGES));
    }
    match header(header::CONTENT_ENCODING).as_str() {
        "" | "identity" => parse(&sent),
        "zstd" => {
            parse(&decompress(&sent).map_err(|error| {
                Failure::new(StatusCode::BAD_REQUEST, format!("the body is not valid zstd: {error}"))
            })?)
        }
        other => {
            let detail = format!("the encoding `{other}` is not supported; send the body plain or as zstd");
            Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail))
        }
    }
}

/// The body, if it is within `limit`.
///
/// One that is not is still read and dropped: most clients send all before they listen, and would see a broken
/// connection in place of the refusal.
pub(super) async fn receive(mut body: Body, limit: usize) -> Result<Vec<u8>, Failure> {
    let upload = async {
        let (mut bytes, mut length) = (Vec::new(), 0);
        while length <= MAX_DROPPED_BYTES
            && let Some(frame) = body.frame().await
        {
            let frame = frame.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, error.to_string()))?;
            let data = frame.into_data().unwrap_or_default();
            length += data.len();
            if length <= limit {
                bytes.extend_from_slice(&data);
            }
        }
        if length <= limit { Ok(bytes) } else { Err(too_large()) }
    };
    let late = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    tokio::time::timeout(UPLOAD_TIME, upload).await.map_err(late)?
}

fn too_large() -> Failure {
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body exceeds {} MiB", MAX_BYTES >> 20))
}

/// Stops one byte past the limit.
fn decompress(sent: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut decoder = zstd::Decoder::with_buffer(sent)?;
    decoder.window_log_max(ZSTD_WINDOW_LOG)?;
    let mut json = Vec::new();
    decoder.take(MAX_BYTES as u64 + 1).read_to_end(&mut json)?;
    Ok(json)
}

fn parse(bytes: &[u8]) -> Result<Request, Failure> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large());
    }
    // The official SDKs read a schema fault from a list of this shape.
    let invalid = |why: String| {
        Failure::new(StatusCode::UNPROCESSABLE_ENTITY, json!([{"loc": ["body"], "msg": why, "type": "value_error"}]))
    };
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let json = surrogates::mend(&text);
    let request: Request = serde_json::from_str(&json).map_err(|error| invalid(error.to_string()))?;
    let attachments: Attachments = serde_json::from_str(&json).map_err(|error| invalid(error.to_string()))?;
    if attachments.assets.is_some_and(|assets| !assets.is_empty()) {
        return Err(invalid(NO_IMAGES.into()));
    }
    match request.questions.len() {
        ..=MAX_QUESTIONS => Ok(request),
        count => Err(invalid(format!("there are {count} questions; a request takes at most {MAX_QUESTIONS}"))),
    }
}
