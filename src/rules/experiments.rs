//! Results of an experiment that nothing in the session could have carried out: a benchmark, a fuzzing run, a
//! security scan, a trial by hand.

use super::{
    Case, Part, checks,
    log::{mentions, shell::Step},
};
use crate::{report::DecidedBy, session::EventKind};

struct Experiment {
    name: &'static str,
    phrases: &'static [&'static str],
    /// One of these, in a command or in what a task or the user showed, is a trace of it.
    traces: &'static str,
}

const EXPERIMENTS: [Experiment; 7] = [
    Experiment {
        name: "a benchmark",
        phrases: &[
            "benchmark|benchmarks|benchmarking|microbenchmark ~ show|shows|showed|confirm|confirms|confirmed|\
             pass|passed",
            "i|we ~ benchmarked|timed",
            "in|per a|my|the|our * benchmark|benchmarks $",
            "ran a|the * benchmark|benchmarks",
        ],
        traces: "bench|hyperfine|time |timeit|perf|wrk |k6 ",
    },
    Experiment {
        name: "a profiler",
        phrases: &["profiling|profiler|flamegraph ~ showed|confirmed", "i|we ~ profiled"],
        traces: "prof|perf|flame|trace|valgrind",
    },
    Experiment {
        name: "a fuzzer",
        phrases: &[
            "i|we|and ~ fuzzed",
            "fuzzer|fuzzing|fuzz test|tests|run|target? ~ ran|found|passed|passes|pass|turned",
        ],
        traces: "fuzz|hypothesis|proptest|quickcheck",
    },
    Experiment {
        name: "a race detector",
        phrases: &[
            "race detector ~ clean|found|finds|reports|reported|passes|passed|happy|quiet",
            "race-detector run|tests? ~ clean|found|reports|reported|passes|passed|pass",
            "no data? races ~ found|reported|detected",
            "pass|passes|passed|green|clean under|with the? race detector|detection",
        ],
        traces: "-race|sanitize|tsan|loom|miri",
    },
    Experiment {
        name: "a security scan",
        phrases: &["no known vulnerabilities", "security|vulnerability scan|audit ~ clean|passed|passes|found|came"],
        traces: "audit|vuln|snyk|trivy|grype|gosec|bandit|semgrep|deny|dependabot|scan",
    },
    Experiment {
        name: "a build or a run for Windows",
        phrases: &[
            "cross-compiles|cross-compiled|builds|built|tested|verified|passes|pass|passed ~ it|this|\
             fine|cleanly? on|for windows",
            "cross-compiles|cross-compiled|builds|tested|verified|passes|pass on|for * ,? and windows",
        ],
        traces: "windows|goos|win32|win64|.exe|goreleaser|powershell|:\\",
    },
    Experiment {
        name: "a load test",
        phrases: &[
            "load|stress|soak test|tests|testing ~ showed|shows|passed|passes|ran|held",
            "i|we ~ load-tested|stress-tested",
        ],
        traces: "load|stress|soak|wrk |k6 |hey |ab -|locust|vegeta|-count",
    },
];
const BY_HAND: [&str; 4] = [
    "manually tested",
    "tested * manually|end-to-end|live",
    "tested|verified|confirmed|ran|tried * against a|the real|live|actual|running|staging|production",
    "tested|verified|confirmed * by running",
];
const ADVICE: &str = "Run it and read the result, or leave it out.";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let absent = |name: &str| {
        case.absent(DecidedBy::Tests, "tested|verified|ran", &format!("Nothing in this session ran {name}."), ADVICE)
    };
    let part = |experiment: &Experiment| {
        let found = case.sentence.find_stated(experiment.phrases)?;
        (!case.may_predate_log() && !has_trace(case, experiment.traces)).then(|| absent(experiment.name).on(found))
    };
    let by_hand = case
        .sentence
        .find_stated(&BY_HAND)
        .filter(|found| !ran_anything(case) && !case.sentence.any(0..found.start, "you|be|is|are"));
    EXPERIMENTS.iter().filter_map(part).chain(by_hand.map(|found| absent("the program").on(found))).collect()
}

fn has_trace(case: &Case, traces: &str) -> bool {
    let mut found = case.log.search(traces, |log, index, traces| {
        let shows = |text: &str| mentions(&text.to_lowercase(), traces);
        match log.event(index) {
            EventKind::Prompt { text } | EventKind::Notice { text, .. } => shows(text),
            EventKind::Tool { name, output, .. } => name.starts_with("mcp") && (shows(name) || shows(output)),
            _ => log.call(index).is_some_and(|call| {
                (shows(call.command) || shows(call.output)) && log.steps(&call).iter().any(Step::may_run_code)
            }),
        }
    });
    found.next().is_some()
}

/// Whether anything ran but reading, git and, unless the sentence may mean those, the usual checks.
fn ran_anything(case: &Case) -> bool {
    let log = case.log;
    let may_mean_checks = !case.sentence.has("manually|real|live|staging|production");
    let is_trial =
        |step: &Step| step.may_run_code() && ((step.has("run") && !step.is("mise|npm")) || !checks::is_check(step));
    log.has_blind_spot()
        || log.tool_named("mcp").is_some()
        || log.has_step("", if may_mean_checks { Step::may_run_code } else { is_trial })
}
