//! The hook on an 18-sentence answer, against a loopback server that takes 200 ms a request. Target: under 0.8 s.

#![allow(dead_code, reason = "the benchmark needs only part of the tests' helpers")]

#[path = "../tests/cli/sandbox.rs"]
mod sandbox;
#[path = "../tests/cli/server.rs"]
mod server;
#[path = "../tests/cli/transcript.rs"]
mod transcript;

use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, criterion_group, criterion_main};

use crate::{
    sandbox::Sandbox,
    server::{Reply, Server, every_claim},
    transcript::Transcript,
};

const LATENCY: Duration = Duration::from_millis(200);
const PARTS: [&str; 18] = [
    "cache",
    "parser",
    "router",
    "scheduler",
    "exporter",
    "importer",
    "mailer",
    "indexer",
    "uploader",
    "throttle",
    "journal",
    "planner",
    "resolver",
    "watcher",
    "encoder",
    "archiver",
    "notifier",
    "balancer",
];

fn hosted(criterion: &mut Criterion) {
    // No rule settles these claims, and each rests on a file of its own.
    let fact = |part| format!("The {part} drops its oldest entry when the {part} queue is full.");
    let read = |session: Transcript, part: &&'static str| {
        session.read(&format!("/repo/{part}.rs"), &format!("// {}", fact(*part)))
    };
    let session = PARTS.iter().fold(Transcript::new("What happens under load?"), read);
    let answer = PARTS.map(fact).join(" ");

    let mut group = criterion.benchmark_group("hosted");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).measurement_time(Duration::from_secs(8));
    // A block takes the most rounds, since it needs follow-up questions and a second reading.
    for (verdict, blocks) in [("supported", false), ("contradicted", true)] {
        let server =
            Server::scripted(move |call| Reply::json(200, &call.response(every_claim(verdict))).after(LATENCY));
        let fresh = || {
            let sandbox = Sandbox::new().with_jev_at(&server);
            let payload = session.stop_payload(&sandbox, &answer).to_string();
            (sandbox, payload)
        };
        let hook = |(sandbox, payload): &mut (Sandbox, String)| {
            let run = sandbox.run(&["hook"], payload);
            assert!(if blocks { run.json()["decision"] == "block" } else { run.stdout.is_empty() }, "{run:?}");
        };
        hook(&mut fresh());
        let asked: String = server.calls().iter().map(|call| call.body["questions"].to_string()).collect();
        assert!(PARTS.iter().all(|part| asked.contains(part)), "every sentence must reach the judge");
        group.bench_function(format!("18 sentences, {verdict}"), |bencher| {
            bencher.iter_batched_ref(fresh, hook, BatchSize::PerIteration);
        });
    }
    group.finish();
}

criterion_group!(benches, hosted);
criterion_main!(benches);
