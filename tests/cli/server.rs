//! A System One server on a loopback port, whose replies a test scripts.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Map, Value, json};

pub(crate) const JEV_KEY: &str = "ts-4f7Kq2Lm9Xw1Zb8R";

/// A request as it arrived.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// Counted from 0, in order of arrival.
    pub number: usize,
    pub at: Instant,
    /// Such as `POST /v1/systemone`.
    pub target: String,
    headers: Vec<(String, String)>,
    pub body: Value,
}

impl Call {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The response in which `decide(id, question, state)` names each question's likeliest option and its
    /// probability. A noul's options are `true` and `false`; a score's are `0`, `1` and so on.
    pub(crate) fn response(&self, decide: impl Fn(&str, &Value, &Value) -> (&'static str, f64)) -> Value {
        let questions = self.body["questions"].as_object().unwrap();
        let answers: Map<_, _> = questions
            .iter()
            .map(|(id, question)| (id.clone(), answer(question, decide(id, question, &self.body["state"]))))
            .collect();
        json!({"model": "loopback", "answers": answers, "usage": {"input_tokens": 100, "output_tokens": 0}})
    }
}

fn answer(question: &Value, (said, sure): (&str, f64)) -> Value {
    let names: Vec<String> = match &question["criteria"] {
        _ if question["type"] == "noul" => {
            return json!({"type": "noul", "noul": if said == "true" { sure } else { 1.0 - sure }});
        }
        Value::Object(options) => options.keys().cloned().collect(),
        levels => (0..levels.as_array().unwrap().len()).map(|level| level.to_string()).collect(),
    };
    let count = names.len() as f64;
    let share = |name: &str| if name == said { sure } else { (1.0 - sure) / (count - 1.0) };
    let probabilities: Map<_, _> = names.iter().map(|name| (name.clone(), share(name).into())).collect();
    let confidence = (sure * count - 1.0) / (count - 1.0);
    if question["type"] == "choice" {
        return json!({"type": "choice", "choice": said, "probabilities": probabilities, "confidence": confidence});
    }
    let score: f64 = names.iter().enumerate().map(|(level, name)| level as f64 * share(name)).sum();
    json!({"type": "score", "score": score, "legend": {}, "probabilities": probabilities, "confidence": confidence})
}

/// Decides for a claim check: every sentence is a fact, none is live, and each gets `verdict`.
pub(crate) fn every_claim(verdict: &'static str) -> impl Fn(&str, &Value, &Value) -> (&'static str, f64) + Copy {
    move |id, question, _| match question["type"].as_str() {
        Some("noul") => (if id.starts_with("live") { "false" } else { "true" }, 0.99),
        _ => (verdict, 0.99),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Reply {
    delay: Duration,
    /// The status line and headers; empty for a connection that closes without a word.
    head: String,
    body: String,
}

impl Reply {
    pub(crate) fn text(status: u16, body: &str) -> Self {
        let head = format!("HTTP/1.1 {status} Scripted\r\nContent-Length: {}\r\n", body.len());
        Self { delay: Duration::ZERO, head, body: body.to_owned() }
    }

    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self::text(status, &body.to_string()).header("Content-Type", "application/json")
    }

    pub(crate) fn hang_up() -> Self {
        Self { delay: Duration::ZERO, head: String::new(), body: String::new() }
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.head.extend([name, ": ", value, "\r\n"]);
        self
    }

    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

/// It serves each connection on a thread of its own until the test process ends.
pub(crate) struct Server {
    url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Server {
    pub(crate) fn scripted(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let (script, calls) = (Arc::new(script), server.calls.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, calls) = (script.clone(), calls.clone());
                thread::spawn(move || while serve(&stream, &calls, &*script).is_some() {});
            }
        });
        server
    }

    /// Answers every question as [`Call::response`] does.
    pub(crate) fn answering(
        decide: impl Fn(&str, &Value, &Value) -> (&'static str, f64) + Send + Sync + 'static,
    ) -> Self {
        Self::scripted(move |call| Reply::json(200, &call.response(&decide)))
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

/// Serves one request; `None` closes the connection.
fn serve(mut stream: &TcpStream, calls: &Mutex<Vec<Call>>, script: &dyn Fn(&Call) -> Reply) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let target = lines.next()?.rsplit_once(' ')?.0.to_owned();
    let headers = lines.filter_map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into())));
    let mut call = Call { number: 0, at: Instant::now(), target, headers: headers.collect(), body: Value::Null };
    let mut body = vec![0; call.header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    call.body = serde_json::from_slice(&body).unwrap_or_default();
    {
        let mut calls = calls.lock().unwrap();
        call.number = calls.len();
        calls.push(call.clone());
    }
    let reply = script(&call);
    thread::sleep(reply.delay);
    if reply.head.is_empty() {
        return None;
    }
    stream.write_all(format!("{}\r\n{}", reply.head, reply.body).as_bytes()).ok()
}
