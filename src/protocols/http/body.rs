//! Reads a System One request from an HTTP one, within fixed limits.

use std::{io::Read, time::Duration};

use axum::{
    body::Body,
    http::{HeaderMap, StatusCode, header},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Failure;
use crate::{judge::Request, protocols::surrogates};

/// Holds for the body as sent and as decompressed.
const MAX_BYTES: usize = 2 << 20;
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
    let upload = tokio::time::timeout(UPLOAD_TIME, axum::body::to_bytes(body, MAX_BYTES)).await;
    let sent = upload.map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive"))?;
    let sent = sent.map_err(|_| too_large())?;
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
    let bytes = surrogates::mend(bytes);
    let json = encoding_rs::UTF_8.decode(&bytes).0;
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
