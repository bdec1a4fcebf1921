//! What the tools spend around the judge. It must grow no faster than the input.

use std::time::{Duration, Instant};

use clear_head::{
    decide::{
        criterion::{Criterion as Acceptance, redact},
        gate::{Gate, Signals},
        router,
    },
    evidence::redact::Redactor,
    judge::{Answer, Content, Judge, JudgeError, Request, Response},
};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use serde_json::{Value, json};

/// Says no at once, so that every round runs.
struct Instantly;

impl Judge for Instantly {
    fn ask(&self, requests: &[Request], _: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
        let answers =
            |request: &Request| request.questions.keys().map(|id| (id.clone(), Answer::Noul { noul: 0.0 })).collect();
        let usage = clear_head_models::system_one::Usage::default();
        requests.iter().map(|request| Ok(Response { model: String::new(), answers: answers(request), usage })).collect()
    }
}

fn gate(bench: &mut Criterion) {
    let mut group = bench.benchmark_group("gate");
    for files in [10, 100, 1000] {
        let body = "+    let total = items.iter().map(|item| item.price).sum::<u64>();\n".repeat(120);
        let diff =
            (0..files).map(|file| format!("diff --git a/{file}.rs b/{file}.rs\n{body}")).collect::<Vec<_>>().concat();
        let tidy = Acceptance { text: "The code is tidy", model: None };
        group.throughput(Throughput::Bytes(diff.len() as u64));
        group.bench_function(BenchmarkId::new("redact and split", files), |bench| {
            bench.iter(|| tidy.judge(&Instantly, &redact(&diff, "-", Redactor::default())).unwrap());
        });
    }
    group.finish();
}

fn route(bench: &mut Criterion) {
    let mut group = bench.benchmark_group("route");
    for count in [100, 1000] {
        let tool =
            |number| json!({"name": format!("tool_{number}"), "description": "Lists the open invoices of a customer"});
        let tools: Vec<_> = (0..count).map(tool).collect();
        let search =
            serde_json::from_value(json!({"kind": "tool", "query": "Bill a customer", "candidates": tools})).unwrap();
        group.throughput(Throughput::Elements(count));
        group.bench_function(BenchmarkId::new("rank and ask", count), |bench| {
            bench.iter(|| router::find(&Instantly, &search, Instant::now() + Duration::from_mins(1)).unwrap());
        });
    }
    group.finish();
}

fn decide(bench: &mut Criterion) {
    let mut group = bench.benchmark_group("jev_gate");
    for count in [100, 1000] {
        let answer = |number| (format!("q{number}"), json!({"type": "choice", "choice": "click", "confidence": 0.9}));
        let answers: Signals = serde_json::from_value((0..count).map(answer).collect::<Value>()).unwrap();
        let aborts: Vec<_> = (0..count).map(|number| format!("halt_{number}")).collect();
        let gate: Gate = serde_json::from_value(json!({"abortChoices": aborts})).unwrap();
        group.throughput(Throughput::Elements(count));
        group.bench_function(BenchmarkId::new("answers and abort choices", count), |bench| {
            bench.iter(|| gate.decide(&answers).unwrap());
        });
    }
    group.finish();
}

/// Every request to a server goes through this.
fn redact_request(bench: &mut Criterion) {
    let mut group = bench.benchmark_group("redact a request");
    for count in [100, 1000, 10_000] {
        let account = |number| json!({"user": format!("user{number}"), "password": format!("q7Z2k-{number}-LmPw7")});
        let request = Request::new(Content::try_from(&(0..count).map(account).collect::<Value>()).unwrap(), []);
        group.throughput(Throughput::Elements(count));
        group.bench_function(BenchmarkId::new("secrets", count), |bench| {
            bench.iter(|| Redactor::default().request(&request).unwrap());
        });
    }
    group.finish();
}

criterion_group!(benches, gate, route, decide, redact_request);
criterion_main!(benches);
