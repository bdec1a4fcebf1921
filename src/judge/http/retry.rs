//! When to try again, as the official SDKs do.

use std::{
    hash::{BuildHasher, RandomState},
    io::ErrorKind,
    time::{Duration, SystemTime},
};

use ureq::{Error, http::HeaderMap};

use super::failure::Failure;

const MAX_RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_JITTER: f64 = 0.25;

/// How long to wait before the next attempt, if one is due.
pub(super) fn wait_after(failure: &Failure, retries_so_far: u32) -> Option<Duration> {
    let backoff = || {
        let random = RandomState::new().hash_one(()) as f64 / u64::MAX as f64;
        (FIRST_WAIT * 2_u32.pow(retries_so_far)).mul_f64(1.0 - MAX_JITTER * random)
    };
    match failure {
        _ if retries_so_far >= MAX_RETRIES => None,
        Failure::Rejected(rejection) if matches!(rejection.status.as_u16(), 408 | 429 | 500..) => {
            Some(rejection.retry_after.unwrap_or_else(backoff))
        }
        // This is how a refused certificate arrives.
        Failure::Transport(Error::Io(error)) if error.kind() == ErrorKind::InvalidData => None,
        Failure::Transport(Error::Io(_) | Error::Timeout(_) | Error::HostNotFound | Error::ConnectionFailed) => {
            Some(backoff())
        }
        _ => None,
    }
}

/// `retry-after-ms` outranks `Retry-After`, which holds seconds or a date.
pub(super) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number =
        |name, per_second: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok();
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
