//! Values in `.env` files, which count as secret unless they are plainly harmless.

use std::{ops::Range, sync::LazyLock};

use memchr::memmem;
use regex::bytes::Regex;

use super::{Found, assignments::Name, shapes::pattern, value};
use crate::settings::Origin;

/// What kind of text is being searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    EnvFile,
    /// The output of a call that names a `.env` file, perhaps mixed with other output.
    EnvOutput,
    /// A command that writes to a `.env` file.
    EnvCommand,
    /// The output of a command that prints a variable with a secret's name.
    Printed,
    /// A file in which values stand unquoted.
    ConfigFile,
    Other,
}

const CONFIG_ENDINGS: [&str; 10] =
    [".yml", ".yaml", ".ini", ".cfg", ".cnf", ".conf", ".properties", ".npmrc", ".pypirc", "/credentials"];

impl Source {
    pub(super) fn of_file(path: &str) -> Self {
        if is_env_file(path) {
            Self::EnvFile
        } else if CONFIG_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
            Self::ConfigFile
        } else {
            Self::Other
        }
    }

    /// The sources of a command or tool call itself, and of its output.
    pub(super) fn of_call(call: &str) -> (Self, Self) {
        let names_env_file =
            |text: &str| text.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=,*:?".contains(c)).any(is_env_file);
        if !(call.contains(".env") || call.contains(".dev.vars")) || !names_env_file(call) {
            if shows_only(call, |path| Self::of_file(path) == Self::ConfigFile) {
                return (Self::Other, Self::ConfigFile);
            }
            return (Self::Other, if prints_a_secret(call) { Self::Printed } else { Self::Other });
        }
        if shows_only(call, names_env_file) {
            return (Self::Other, Self::EnvFile);
        }
        let writes = call.split('>').skip(1).filter_map(|target| target.split_whitespace().next()).any(names_env_file);
        let edits = call.contains("sed -i") || call.contains("perl -pi");
        (if writes || edits { Self::EnvCommand } else { Self::Other }, Self::EnvOutput)
    }

    pub(super) fn holds_settings(self) -> bool {
        matches!(self, Self::EnvFile | Self::ConfigFile)
    }
}

/// Whether the command does nothing but print files of one kind.
fn shows_only(call: &str, is_of_kind: impl Fn(&str) -> bool) -> bool {
    let mut words = call.split_whitespace().filter(|word| !word.starts_with(|c: char| c == '-' || c.is_ascii_digit()));
    matches!(words.next(), Some("cat" | "head" | "tail"))
        && words.next().is_some_and(&is_of_kind)
        && words.all(is_of_kind)
}

fn prints_a_secret(call: &str) -> bool {
    let printing = call.split(['\n', ';', '&', '|']).map(str::trim_start);
    let words = printing.filter(|step| ["echo ", "printf ", "printenv "].iter().any(|it| step.starts_with(it)));
    let mut names = words.flat_map(|step| step.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    names.any(|name| value::is_constant_name(name) && name.contains('_') && Name::of(name) != Name::Ordinary)
}

fn has_diff_of_env_file(text: &str) -> bool {
    text.lines().filter_map(|line| line.strip_prefix("+++ ").or(line.strip_prefix("--- "))).any(is_env_file)
}

fn is_env_file(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let last_part = name.rsplit('.').next().unwrap_or_default();
    let is_template = ["example", "sample", "template", "dist"].contains(&last_part);
    let is_code = ["process.env", "import.meta.env", "os.env"].contains(&name);
    (name.starts_with(".env.") || [".envrc", ".dev.vars"].contains(&name) || (last_part == "env" && name != "env"))
        && !is_template
        && !is_code
}

const VALUE: &str = r#"(?: " (?<double> (?: [^"\\] | \\. )* ) " | ' (?<single> [^']* ) ' | (?<bare> [^\r\n]* ) )"#;

/// A line of the file, perhaps commented out, or behind a line number, a file name or a diff's sign.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?m) ^ (?: \xEF\xBB\xBF )? (?: [^\s=:]+ : )* [\x20\t\d\#+-]* (?: export \x20+ )? (?<name> [A-Za-z_][\w.]* ) [\x20\t]* = [\x20\t]* {VALUE}"
    ))
});
/// A line that a search of many files found in one.
static SEARCH_HIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"\.env (?: \.local | \.dev\w* | \.prod\w* | \.staging | \.test )? [:-] (?: \d+ [:-] )? (?: export \x20+ )? (?<name> [A-Z_][A-Z\d_]* ) = {VALUE}"
    ))
});
static IN_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m) (?: ^ | ["'] | \\n | echo \x20 ) (?<name> [A-Z_][A-Z\d_]* ) = ["']? (?<bare> [^\s"'\\]* )"#)
});

/// Either side of `s/NAME=old/NAME=new/`.
static IN_SUBSTITUTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[/|\#] \^? (?<name> [A-Z_][A-Z\d_]* ) = ["']? (?<bare> [^\s"'\\/|\#]* )"#));

pub(super) fn find(text: &str, source: Source, found: &mut Vec<Found>) {
    let assignments: &[&Regex] = match source {
        Source::EnvFile | Source::EnvOutput => &[&LINE],
        Source::EnvCommand => &[&IN_COMMAND, &IN_SUBSTITUTION],
        _ if memmem::find(text.as_bytes(), b".env").is_none() => &[],
        _ if has_diff_of_env_file(text) => &[&LINE, &SEARCH_HIT],
        _ => &[&SEARCH_HIT],
    };
    for pattern in assignments {
        find_assigned(pattern, text, source, found);
    }
    if matches!(source, Source::EnvFile | Source::EnvOutput | Source::Printed) {
        find_alone(text, source, found);
    }
}

/// Values on a line of their own, as `cut`, `echo` and a narrow edit show them.
fn find_alone(text: &str, source: Source, found: &mut Vec<Found>) {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let word = line.trim().trim_matches(['"', '\'']);
        let at = start + line.find(word).unwrap_or(0);
        start += line.len();
        let is_one_value = !word.trim_end_matches('=').contains(|c: char| c == '=' || c.is_whitespace());
        // Other commands of the same call print paths and commit hashes.
        let is_other = word.contains(['/', '.']) || (word.len() == 40 && word.bytes().all(|it| it.is_ascii_hexdigit()));
        let is_secret = match source {
            Source::Printed => word.len() >= 8 && !value::is_words(word) || word.len() >= 16,
            Source::EnvFile => value::looks_generated(word),
            _ => value::looks_generated(word) && !is_other,
        };
        if is_one_value && is_secret && !value::is_stand_in(word) {
            found.push(value::credential(text, at..at + word.len()));
        }
    }
}

fn find_assigned(assignments: &Regex, text: &str, source: Source, found: &mut Vec<Found>) {
    for groups in assignments.captures_iter(text.as_bytes()) {
        let (Some(name), Some(assigned)) = (groups.name("name"), groups.iter().flatten().last()) else { continue };
        let name = &text[name.range()];
        let range =
            if groups.name("bare").is_some() { without_comment(text, assigned.range()) } else { assigned.range() };
        // In mixed output, `total = compute(items)` is code from another file.
        let unspaced = text[..assigned.start()].trim_end_matches(['"', '\'']).ends_with('=');
        let is_variable = source == Source::EnvFile
            || (unspaced && (value::is_constant_name(name) || Name::of(name) == Name::Secret));
        if is_variable && !is_harmless(name, &text[range.clone()]) {
            found.push(value::credential(text, range));
        }
    }
}

fn without_comment(text: &str, range: Range<usize>) -> Range<usize> {
    let line = &text[range.clone()];
    let comment = line.match_indices('#').map(|(at, _)| at).find(|&at| at == 0 || line[..at].ends_with([' ', '\t']));
    range.start..range.start + line[..comment.unwrap_or(line.len())].trim_end().len()
}

/// Last words of names whose value is an ordinary word, as in `NODE_ENV=production`.
const CHOICES: &str = "ADAPTER BACKEND BRANCH CONNECTION DATABASE DB DRIVER ENGINE ENV ENVIRONMENT FORMAT HOST LEVEL MODE NAME \
                       PROVIDER STAGE STORAGE TYPE USER USERNAME";

/// Ports, flags, modes and local addresses, on which claims often rest.
fn is_harmless(name: &str, value: &str) -> bool {
    if value::is_stand_in(value) {
        return true;
    }
    let is_figure = value::is_number(value);
    match Name::of(&name.to_uppercase()) {
        Name::Secret => is_figure && value.len() < 4,
        Name::Suspect => value.len() < value::MIN_SECRET_BYTES || (is_figure && value.len() <= 8),
        Name::Ordinary => {
            let last_word = name.rsplit('_').next().unwrap_or(name).to_uppercase();
            let is_choice =
                CHOICES.split(' ').any(|word| word == last_word) && value.len() <= 12 && value::is_words(value);
            let address = value.split_once("://").map_or(value, |(_, address)| address);
            let is_local = Origin::parse(&format!("http://{address}")).is_some_and(|origin| origin.is_loopback());
            value.len() < 8 || is_choice || is_local || (is_figure && value.len() <= 10)
        }
    }
}
