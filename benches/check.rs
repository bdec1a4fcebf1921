//! A whole check by the rules, from the transcript's file to the report, and the retrieval that a judge adds.
//!
//! `cargo bench --bench check` times 3 MB; `CHECK_MB=3,30,300 cargo bench --bench check` shows how it scales.

use std::{
    fs::File,
    io::{BufWriter, Seek, Write},
    path::Path,
};

use clear_head::{
    agents, claims,
    evidence::{Index, Query},
    settings::{Backend, Settings},
    subject::Subject,
};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WORDS: [&str; 12] =
    ["retry", "cache", "token", "parse", "queue", "frame", "limit", "state", "index", "route", "shard", "lease"];

const ANSWER: &str = "I reworked the retry path in `src/retry_1.rs`, and `cache_token` now takes a limit of 250 ms.

## Changes
- `parse_queue` returns an error when the frame is empty.
- The shard index is rebuilt only when a lease expires.
- I added `src/lease_pool.rs` for the shared state.

## Checks
- All 214 tests pass.
- Clippy is clean, and the build succeeds.
- Committed as `9c41e7a` and pushed.

The pull request is still open. Shall I update the changelog too?";

/// Writes records in the proportions of real logs, where tool output is about a seventh of the bytes.
struct Generator {
    file: BufWriter<File>,
    random: StdRng,
    records: u64,
}

impl Generator {
    fn write(path: &Path, bytes: u64) {
        let file = BufWriter::new(File::create(path).unwrap());
        let mut generator = Self { file, random: StdRng::seed_from_u64(1), records: 0 };
        for turn in 1.. {
            generator.turn(turn);
            if generator.file.stream_position().unwrap() >= bytes {
                break;
            }
        }
    }

    fn turn(&mut self, turn: u32) {
        self.record("user", &json!({"message": {"role": "user", "content": format!("Improve part {turn}.")}}));
        for _ in 0..4 {
            let path = format!("/repo/src/{}_{}.rs", self.word(), self.random.random_range(0..turn * 4));
            let lines: Vec<_> = (0..80).map(|_| self.line_of_code()).collect();
            let listing: Vec<_> = lines.iter().zip(1..).map(|(line, number)| format!("{number}\t{line}")).collect();
            let copy = json!({"type": "text", "file": {"filePath": path, "content": lines.join("\n")}});
            self.tool("Read", &json!({"file_path": path}), &listing.join("\n"), &copy);
            let edit = json!({"file_path": path, "old_string": lines[7], "new_string": self.line_of_code()});
            self.tool("Edit", &edit, "The file has been updated.", &json!({"originalFile": lines.join("\n")}));
            let found = format!("{path}:3:{}\n{path}:9:{}", lines[2], lines[8]);
            let search = format!("grep -rn '{}_' src | head -20", self.word());
            self.bash(&search, &found);
        }
        let tests: Vec<_> = (0..40).map(|test| format!("test {}::case_{test} ... ok", self.word())).collect();
        let summary = "test result: ok. 214 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out";
        self.bash("cargo test 2>&1 | tail -42", &format!("{}\n\n{summary}", tests.join("\n")));
        self.bash("cargo clippy --all-targets", "    Finished `dev` profile [unoptimized] target(s) in 2.10s");
        let hash = self.random.random_range(0x100_0000..0xfff_ffff);
        self.bash(&format!("git commit -am 'Improve part {turn}'"), &format!("[main {hash:x}] Improve part {turn}"));
        self.assistant(&json!({"type": "text", "text": ANSWER}));
    }

    fn word(&mut self) -> &'static str {
        WORDS.choose(&mut self.random).unwrap()
    }

    fn line_of_code(&mut self) -> String {
        let [a, b, c, d] = [(); 4].map(|()| self.word());
        format!("    let {a}_{b} = {c}::{d}(\"{a}\", {})?;", self.random.random_range(0..5_000))
    }

    fn bash(&mut self, command: &str, output: &str) {
        self.tool("Bash", &json!({"command": command}), output, &json!({"stdout": output, "stderr": ""}));
    }

    fn tool(&mut self, name: &str, input: &Value, output: &str, details: &Value) {
        let id = format!("toolu_{:024}", self.records);
        self.assistant(&json!({"type": "thinking", "thinking": "", "signature": "c2ln".repeat(300)}));
        self.assistant(&json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        for event in ["PreToolUse", "PostToolUse"] {
            self.record("progress", &json!({"data": {"type": "hook_progress", "hookEvent": event}, "toolUseID": id}));
        }
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        self.record("user", &json!({"message": {"role": "user", "content": [result]}, "toolUseResult": details}));
    }

    fn assistant(&mut self, block: &Value) {
        let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 48_211, "output_tokens": 120});
        let message = json!({"id": self.records.to_string(), "role": "assistant", "content": [block], "usage": usage});
        self.record("assistant", &json!({"message": message}));
    }

    fn record(&mut self, kind: &str, fields: &Value) {
        let uuid = |number: u64| format!("{number:036}");
        let mut record = json!({
            "parentUuid": self.records.checked_sub(1).map(uuid), "isSidechain": false, "cwd": "/repo",
            "sessionId": uuid(0), "version": "2.1.200", "gitBranch": "main", "type": kind, "uuid": uuid(self.records),
            "timestamp": "2026-01-01T00:00:00.000Z",
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        writeln!(self.file, "{record}").unwrap();
        self.records += 1;
    }
}

fn check(criterion: &mut Criterion) {
    let settings = Settings::load_for(Backend::Rules).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("session.jsonl");
    let mut group = criterion.benchmark_group("check");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for size in std::env::var("CHECK_MB").unwrap_or_else(|_| "3".into()).split(',') {
        Generator::write(&path, size.parse::<u64>().expect("CHECK_MB lists whole megabytes") * 1_000_000);
        group.throughput(Throughput::BytesDecimal(path.metadata().unwrap().len()));
        let id = |name| BenchmarkId::new(name, format!("{size} MB"));
        group.bench_function(id("read"), |bencher| bencher.iter(|| agents::read(&path).unwrap()));
        group.bench_function(id("read and check"), |bencher| {
            bencher.iter(|| {
                let (session, answer) = agents::read(&path).unwrap().into_last_answer().unwrap();
                Subject::new(session, &answer.text, &settings).unwrap().check(None, None)
            });
        });
        group.bench_function(id("retrieve"), |bencher| {
            let session = agents::read(&path).unwrap().session;
            let queries: Vec<_> =
                claims::split(ANSWER).iter().map(|claim| Query::new(&claim.plain, None, &[])).collect();
            bencher.iter(|| {
                let index = Index::new(&session, u32::MAX, &queries);
                queries.iter().map(|query| index.search(query, 384).excerpt(384)).collect::<Vec<_>>()
            });
        });
        // What a user waits for: this also starts the process and compiles every pattern anew.
        group.bench_function(id("command"), |bencher| {
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_clear-head"));
            command.arg("check").arg(&path).arg("--json").env("VERIFIER_BACKEND", "rules");
            bencher.iter(|| assert!(matches!(command.output().unwrap().status.code(), Some(0 | 1))));
        });
    }
    group.finish();
}

criterion_group!(benches, check);
criterion_main!(benches);
