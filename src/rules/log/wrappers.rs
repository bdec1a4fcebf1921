//! The program behind `timeout`, `npx`, `uv run`, `docker exec` and their like.

use super::file_name;
use crate::{claims::is_among, rules::checks::runners};

pub(crate) const SHELLS: &str = "sh|bash|zsh|dash";
pub(crate) const INERT: &str = "echo|printf|cd|pushd|popd|ls|cat|head|tail|grep|egrep|rg|ag|sed|awk|find|fd|wc|sort|\
    uniq|cut|tr|tee|true|false|:|test|[|pwd|which|type|command|set|export|source|.|sleep|mkdir|rm|mv|cp|touch|chmod|\
    diff|jq|yq|tree|stat|file|date|exit|less|more|nl|bat|du|df|ln|basename|dirname|read|wait|kill|ps|column|clear";

const WRAPPERS: [&str; 14] = [
    "env|time|timeout|gtimeout|nice|sudo|nohup|exec|xargs|stdbuf|caffeinate|xvfb-run|cross-env|dotenv|rtk|\
     retry|chronic",
    "npx|bunx|pnpx|uvx|corepack|c8|nyc|spring|sail",
    "uv|poetry|pipenv|pdm|hatch|rye|conda|mamba|micromamba|pixi|pipx|coverage|rustup|devbox|op|doppler run",
    "bundle|npm|pnpm|yarn|mise|rbenv|pyenv|asdf|direnv|fnm|composer|kubectl|opam exec|dlx|x",
    "bun x",
    "uv tool run",
    "go tool",
    "docker|podman|docker-compose run|exec",
    "docker|podman compose",
    "nix develop|shell",
    "python -m",
    "python -W|-X|-u|-B",
    "cmd|cmd.exe /c",
    "powershell|pwsh -Command|-c",
];
/// These run a tool when its name or path comes next, and are programs of their own otherwise.
const LAUNCHERS: &str = "yarn|pnpm|bun|php|node|python|ruby";

/// The words of the innermost command, starting with its program's bare name.
pub(super) fn strip(mut words: Vec<String>) -> Vec<String> {
    let mut start = 0;
    while start < words.len() {
        words[start] = program_name(&words[start]);
        match inner_start(&words[start..]) {
            Some(skipped) => start += skipped,
            None => break,
        }
    }
    words.drain(..start.min(words.len()));
    // sbt takes a task and its arguments as one word.
    if words.first().is_some_and(|program| program == "sbt") {
        words = words.iter().flat_map(|word| word.split_whitespace()).map(str::to_owned).collect();
    }
    // `git -C folder push` is `git push`, and `cargo +nightly test` is `cargo test`.
    if words.first().is_some_and(|program| is_among(program, "git|cargo|go")) {
        let mut end = 1;
        while end + 1 < words.len() && words[end].starts_with(['-', '+']) {
            end += if is_among(&words[end], "-C|-c") { 2 } else { 1 };
        }
        words.drain(1..end);
    }
    words
}

fn program_name(word: &str) -> String {
    let name = file_name(word);
    // `bin/test` is the project's script, not the shell's `test`.
    if name == "test" && word.contains('/') {
        return word.to_owned();
    }
    let name = [".exe", ".cmd", ".bat", ".phar"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let name = name.split_once('@').map_or(name, |(name, _version)| name);
    let is_python = name == "py" || name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python";
    (if is_python { "python" } else { name }).to_owned()
}

/// How many words come before the wrapped command, if these wrap one.
fn inner_start(words: &[String]) -> Option<usize> {
    let program = words[0].as_str();
    let next = words.get(1)?;
    if is_among(program, LAUNCHERS) && runners::is_tool(&program_name(next)) {
        return Some(1);
    }
    if is_among(program, SHELLS) && !next.starts_with('-') {
        return Some(1);
    }
    let length = WRAPPERS.iter().find_map(|wrapper| {
        let length = wrapper.split(' ').count();
        let matches = wrapper.split(' ').zip(words).all(|(choices, word)| is_among(word, choices));
        (matches && words.len() > length).then_some(length)
    })?;
    // Wrappers have too many options to list, so the command is taken to start at the first name that is known.
    let is_known = |word: &String| {
        let name = program_name(word);
        let is_common = is_among(&name, "git|gh|python|npx|uv|poetry|bundle|php|echo|cat|grep|rg|sed|ls|rm|find|perl");
        !word.contains('=') && (is_common || is_among(&name, SHELLS) || runners::is_program(&name))
    };
    let is_option_value = |at: usize| is_among(&words[at - 1], "--with|--package|-p|--from|--name|--extra|--group");
    let rest = length..words.len();
    let known = rest.clone().find(|&at| is_known(&words[at]) && !is_option_value(at));
    let is_operand = |word: &String| !word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) && !word.contains('=');
    // In `hatch run test` the last word is a task, not a program.
    let names_task = next == "run" && runners::runs_tasks(program);
    known.or_else(|| rest.into_iter().find(|&at| is_operand(&words[at])).filter(|_| !names_task))
}
