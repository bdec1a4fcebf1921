//! A System One server as the judge: the hosted Jev API, or Kev on another machine.
//!
//! Every request that leaves the process passes through here, is redacted, and is logged before it is sent.

mod failure;
mod reply;
mod retry;

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use secrecy::{ExposeSecret, SecretString};
use serde_json::value::RawValue;
use ureq::{
    Agent,
    tls::{RootCerts, TlsConfig},
};

use self::failure::{Failure, Rejection};
use super::{Judge, JudgeError, Request, Response};
use crate::{
    evidence::redact::Redactor,
    logs::{self, Outcome},
    settings::{Dirs, JEV_KEY, Origin, Settings},
};

const MAX_IN_FLIGHT: usize = 64;
const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_LOGGED_DETAIL_CHARS: usize = 300;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// What differs between the two kinds of server.
struct Service {
    name: &'static str,
    url_variable: &'static str,
    key_variable: &'static str,
    needs_key: bool,
    attempt_timeout: Duration,
    /// For one request and its retries.
    total_timeout: Duration,
    /// A state longer than this is sure to be refused, so it need not leave the machine.
    max_state_bytes: usize,
}

/// The timeouts are those of the official SDKs. A state may have 32k tokens, and a token averages under 8 bytes.
const JEV: Service = Service {
    name: "the Jev API",
    url_variable: "TYPESAFE_BASE_URL",
    key_variable: JEV_KEY,
    needs_key: true,
    attempt_timeout: Duration::from_secs(10),
    total_timeout: Duration::from_secs(30),
    max_state_bytes: 8 * (32 << 10),
};

/// It may run on a CPU, behind a queue.
const KEV: Service = Service {
    name: "the Kev server",
    url_variable: "KEV_URL",
    key_variable: "KEV_API_KEY",
    needs_key: false,
    attempt_timeout: Duration::from_mins(5),
    total_timeout: Duration::from_mins(5),
    max_state_bytes: MAX_BODY_BYTES,
};

pub(super) struct HttpJudge {
    service: &'static Service,
    origin: Origin,
    key: Option<SecretString>,
    model: String,
    agent: Agent,
    redactor: Redactor,
    dirs: Dirs,
}

impl HttpJudge {
    pub(super) fn jev(settings: &Settings) -> Self {
        Self::new(&JEV, &settings.jev.url, settings.jev.api_key.clone(), &settings.jev.model, settings)
    }

    pub(super) fn kev(origin: &Origin, settings: &Settings) -> Self {
        Self::new(&KEV, origin, settings.kev.api_key.clone(), "kev-latest", settings)
    }

    fn new(
        service: &'static Service,
        origin: &Origin,
        key: Option<SecretString>,
        model: &str,
        settings: &Settings,
    ) -> Self {
        let mut config = Agent::config_builder()
            .user_agent(concat!("clear-head/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .http_status_as_error(false)
            // A redirect would take the key and the evidence to a host that the user did not choose.
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .max_idle_connections(MAX_IN_FLIGHT)
            .max_idle_connections_per_host(MAX_IN_FLIGHT);
        if origin.is_loopback() {
            config = config.proxy(None);
        }
        Self {
            service,
            origin: origin.clone(),
            key,
            model: model.to_owned(),
            agent: config.build().new_agent(),
            redactor: Redactor::new(settings),
            dirs: settings.dirs.clone(),
        }
    }

    fn url(&self) -> String {
        format!("{}/v1/systemone", self.origin)
    }

    fn answer(&self, request: &Request, deadline: Option<Instant>) -> Result<Response, Failure> {
        if self.service.needs_key && self.key.is_none() {
            return Err(Failure::NoKey);
        }
        if request.state.text().len() > self.service.max_state_bytes {
            return Err(Failure::TooLarge);
        }
        let mut outgoing = self.redactor.request(request).map_err(|_| Failure::Unredactable)?;
        outgoing.model.get_or_insert_with(|| self.model.clone());
        self.send_in_parts(outgoing, deadline)
    }

    /// Only the server can count its tokens. If it finds too many, each half of the questions is asked by itself.
    fn send_in_parts(&self, mut request: Request, deadline: Option<Instant>) -> Result<Response, Failure> {
        match self.send_with_retries(&request, deadline) {
            Err(Failure::Rejected(rejection)) if rejection.is_too_long() && request.questions.len() > 1 => {
                let later_questions = request.questions.split_off(request.questions.len() / 2);
                let later = Request { questions: later_questions, ..request.clone() };
                let mut response = self.send_in_parts(request, deadline)?;
                let later = self.send_in_parts(later, deadline)?;
                response.answers.extend(later.answers);
                response.usage.input_tokens += later.usage.input_tokens;
                response.usage.output_tokens += later.usage.output_tokens;
                Ok(response)
            }
            result => result,
        }
    }

    fn send_with_retries(&self, request: &Request, deadline: Option<Instant>) -> Result<Response, Failure> {
        let body = serde_json::value::to_raw_value(request).expect("a request is valid JSON");
        if body.get().len() > MAX_BODY_BYTES {
            return Err(Failure::TooLarge);
        }
        let out_of_time = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if out_of_time() {
            return Err(Failure::OutOfTime);
        }
        let own_limit = Instant::now() + self.service.total_timeout;
        let give_up = deadline.map_or(own_limit, |deadline| deadline.min(own_limit));
        let mut retries = 0;
        loop {
            let failure = match self.send(&body, retries, give_up) {
                Ok(reply) => return reply::read(&reply, request).map_err(Failure::Malformed),
                Err(Failure::Transport(_)) if out_of_time() => return Err(Failure::OutOfTime),
                Err(failure) => failure,
            };
            let time_left = give_up.saturating_duration_since(Instant::now());
            match retry::wait_after(&failure, retries) {
                Some(wait) if wait < time_left => thread::sleep(wait),
                _ => return Err(failure),
            }
            retries += 1;
        }
    }

    fn send(&self, body: &RawValue, retries: u32, give_up: Instant) -> Result<Vec<u8>, Failure> {
        let (url, retry) = (self.url(), (retries > 0).then_some(retries));
        logs::record_sent(&self.dirs, &url, retry, body).map_err(Failure::Unlogged)?;

        let mut post = self.agent.post(url).content_type("application/json").header("Accept", "application/json");
        if let Some(key) = &self.key {
            post = post.header("Authorization", format!("Bearer {}", key.expose_secret()));
        }
        if let Some(count) = retry {
            post = post.header("X-TypeSafe-Retry-Count", count);
        }
        let timeout = self.service.attempt_timeout.min(give_up.saturating_duration_since(Instant::now()));
        let mut reply = post.config().timeout_global(Some(timeout)).build().send(body.get())?;
        let bytes = reply.body_mut().with_config().limit(MAX_BODY_BYTES as u64).read_to_vec();
        if reply.status().is_success() {
            return Ok(bytes?);
        }
        Err(Failure::Rejected(Rejection::new(reply.status(), reply.headers(), &bytes.unwrap_or_default())))
    }

    fn log_rejection(&self, rejection: &Rejection) {
        let redacted = self.redactor.redact(&rejection.detail).text;
        let detail = redacted.chars().filter(|c| !c.is_control()).take(MAX_LOGGED_DETAIL_CHARS).collect();
        let outcome = Outcome::ServerError { url: self.url(), status: rejection.status.as_u16(), detail };
        // The caller hears of the failure itself either way.
        logs::record_outcome(&self.dirs, &outcome).ok();
    }
}

impl Judge for HttpJudge {
    fn ask(&self, requests: &[Request], deadline: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
        let results: Vec<OnceLock<_>> = requests.iter().map(|_| OnceLock::new()).collect();
        let (next, outage, logged) = (AtomicUsize::new(0), OnceLock::<JudgeError>::new(), OnceLock::new());
        let ask_one = |request| {
            self.answer(request, deadline).map_err(|failure| {
                if let Failure::Rejected(rejection) = &failure {
                    logged.get_or_init(|| self.log_rejection(rejection));
                }
                let error = failure.explain(self);
                if matches!(error, JudgeError::Unavailable(_)) {
                    outage.get_or_init(|| error.clone());
                }
                error
            })
        };
        let work = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(request) = requests.get(index) else { break };
                // The rest of a long batch is not thrown at a server that is down.
                let known_outage = outage.get().filter(|_| index >= MAX_IN_FLIGHT).cloned();
                results[index].get_or_init(|| known_outage.map_or_else(|| ask_one(request), Err));
            }
        };
        thread::scope(|scope| {
            for _ in 1..requests.len().min(MAX_IN_FLIGHT) {
                scope.spawn(work);
            }
            work();
        });
        results.into_iter().map(|result| result.into_inner().expect("every request was taken")).collect()
    }
}
