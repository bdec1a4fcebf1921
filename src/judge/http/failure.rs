//! What can go wrong with a request, and our own words for it.
//!
//! These messages reach the agent, so none quotes anything that a server wrote.

use std::{io, time::Duration};

use serde::Deserialize;
use serde_json::Value;
use ureq::http::{HeaderMap, StatusCode};

use super::{HttpJudge, Service, retry};
use crate::judge::{JudgeError, SEE_DOCTOR};

pub(super) enum Failure {
    OutOfTime,
    NoKey,
    TooLarge,
    Unredactable,
    Unlogged(io::Error),
    Transport(ureq::Error),
    Rejected(Rejection),
    /// A successful reply that does not answer what was asked.
    Malformed(&'static str),
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        Self::Transport(error)
    }
}

/// A reply whose status is not a success.
pub(super) struct Rejection {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    /// The server's own words.
    pub detail: String,
    /// The API answers in JSON; a firewall in front of it does not.
    is_json: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Detail {
    Text(String),
    Fields(Vec<FieldError>),
    Typed {
        error_type: String,
        #[serde(default)]
        message: String,
    },
}

#[derive(Deserialize)]
struct FieldError {
    loc: Value,
    msg: String,
}

impl Rejection {
    pub(super) fn new(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let json = serde_json::from_slice::<Value>(body).ok();
        let detail = match json.as_ref().and_then(|json| Detail::deserialize(&json["detail"]).ok()) {
            Some(Detail::Text(text)) => text,
            Some(Detail::Typed { error_type, message }) => format!("{error_type} {message}").trim().to_owned(),
            Some(Detail::Fields(fields)) => {
                fields.iter().map(|field| format!("{}: {}", field.loc, field.msg)).collect::<Vec<_>>().join("; ")
            }
            None => String::from_utf8_lossy(body).into_owned(),
        };
        Self { status, retry_after: retry::requested_wait(headers), detail, is_json: json.is_some() }
    }

    pub(super) fn is_too_long(&self) -> bool {
        self.status == StatusCode::PAYLOAD_TOO_LARGE || self.detail.starts_with("max_tokens_exceeded")
    }

    fn explain(&self, server: &str, service: &Service) -> JudgeError {
        let (code, Service { url_variable, key_variable, .. }) = (self.status.as_u16(), service);
        let wait = self.retry_after.map(|wait| format!(" and asks for a wait of {} s", wait.as_secs_f64().ceil()));
        let answered = format!("{server} answered HTTP {code}{}", wait.unwrap_or_default());
        let refused = |cause| JudgeError::Refused(format!("{answered}: {cause}; `clear-head log` shows its reply"));
        let unavailable = |cause: &str| unavailable(&format!("{answered}: {cause}"));
        match code {
            _ if self.is_too_long() => refused("the request is too long for the model"),
            403 if !self.is_json => refused("a firewall blocked the request, probably for text in the evidence"),
            400 | 415 | 422 => refused("it does not accept the request"),
            300..400 => unavailable(&format!("redirects are not followed, so set {url_variable} to the final address")),
            401 | 403 => unavailable(&format!("the key in {key_variable} is missing or not accepted")),
            402 => unavailable("the account needs payment"),
            404 | 405 => unavailable(&format!("there is no System One endpoint at {url_variable}")),
            408 => unavailable("the request timed out"),
            429 => unavailable("its rate limit is reached"),
            503 | 529 => unavailable("it is overloaded or down"),
            _ => unavailable("it failed"),
        }
    }
}

fn unavailable(cause: &str) -> JudgeError {
    JudgeError::Unavailable(format!("{cause}{SEE_DOCTOR}"))
}

impl Failure {
    pub(super) fn explain(&self, judge: &HttpJudge) -> JudgeError {
        let Service { name, url_variable, key_variable, .. } = judge.service;
        let server = format!("{name} at {}", judge.origin);
        match self {
            Self::OutOfTime => JudgeError::OutOfTime,
            Self::NoKey => {
                JudgeError::Unavailable(format!("{key_variable} is not set; run `clear-head install --jev`"))
            }
            Self::TooLarge => JudgeError::Refused(format!("the request is too long for {name}, so it was not sent")),
            Self::Unredactable => JudgeError::Refused("the request could not be redacted, so it was not sent".into()),
            Self::Unlogged(error) => unavailable(&format!(
                "nothing was sent, because sent.jsonl in {} cannot be written ({error})",
                judge.dirs.state.display()
            )),
            Self::Transport(error) => {
                unavailable(&format!("no answer from {server} ({url_variable}): {}", transport_cause(error)))
            }
            Self::Rejected(rejection) => rejection.explain(&server, judge.service),
            Self::Malformed(fault) => unavailable(&format!("{server} sent a malformed reply: {fault}")),
        }
    }
}

/// The library's own messages can quote a server's headers or certificate.
fn transport_cause(error: &ureq::Error) -> String {
    use ureq::Error;
    match error {
        Error::Timeout(_) => "timed out".into(),
        Error::HostNotFound => "the host was not found".into(),
        Error::Io(error) if error.kind() == io::ErrorKind::InvalidData => {
            "TLS failed, or this system does not trust its certificate".into()
        }
        Error::Io(error) if error.raw_os_error().is_some() => error.to_string(),
        Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => "it closed the connection".into(),
        Error::Tls(_) | Error::Rustls(_) => "TLS could not be set up".into(),
        Error::ConnectProxyFailed(_) => "the proxy refused the connection".into(),
        Error::BodyExceedsLimit(_) => "its reply is too large".into(),
        Error::Protocol(_) => "its reply is not HTTP".into(),
        _ => "the host was not found, or the connection failed".into(),
    }
}
