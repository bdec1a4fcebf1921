//! What `gate` and `route` spend around the judge. It must grow no faster than the input.

use std::time::{Duration, Instant};

use clear_head::{
    decide::{
        criterion::{Criterion as Acceptance, redact},
        router,
    },
    evidence::redact::Redactor,
    judge::{Answer, Judge, JudgeError, Request, Response},
};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use serde_json::json;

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

criterion_group!(benches, gate, route);
criterion_main!(benches);
