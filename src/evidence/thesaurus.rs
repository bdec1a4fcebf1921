//! Words that prose and programs use for the same thing.
//!
//! Opposites share a group, because the line that refutes a claim says the opposite of it.

use std::sync::LazyLock;

use super::terms::stem;

const GROUPS: &[&str] = &[
    "pass fail ok green red succeed success successfully failure",
    "error err throw raise panic exception",
    "issue warning problem finding",
    "ci checks workflow actions pipeline",
    "pr pull gh",
    "commit insertions",
    "push origin remote",
    "open closed merged draft",
    "deploy deployment rollout release publish kubectl",
    "server service listening healthy health curl localhost docker systemctl",
    "clean untracked modified dirty status",
    "lint linter clippy eslint ruff golangci rubocop",
    "build built compile",
    "format fmt gofmt prettier",
    "test spec suite pytest jest vitest",
    "remove delete rm drop unlink",
    "create add new write wrote written mkdir touch",
    "rename move mv",
    "limit max maximum cap",
    "min minimum",
    "default fallback",
    "environment env getenv",
    "directory dir folder",
    "argument arg parameter param flag option",
    "reference ref",
    "message msg",
    "database db",
    "request req",
    "function func fn def method",
    "document doc readme",
    "dependency dep package pkg",
    "number count num len length size total",
    "time duration elapsed seconds secs ms",
    "print log println printf console",
    "reject refuse deny allow accept",
    "enable disable",
    "start begin stop end",
    "zero 0 none empty nil null",
    "two 2",
    "three 3",
    "four 4",
    "five 5",
    "six 6",
    "seven 7",
    "eight 8",
    "nine 9",
    "ten 10",
];

static STEMS: LazyLock<Vec<Vec<String>>> =
    LazyLock::new(|| GROUPS.iter().map(|group| group.split(' ').map(stem).collect()).collect());

/// The other stems in the groups of this one.
pub(super) fn related(stem: &str) -> impl Iterator<Item = &'static str> {
    let groups = STEMS.iter().filter(move |group| group.iter().any(|member| member == stem));
    groups.flatten().map(String::as_str).filter(move |member| *member != stem)
}
