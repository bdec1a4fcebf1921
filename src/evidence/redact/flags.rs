//! Passwords on a command line, behind a short flag that means something else to other programs.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Found, shapes::pattern, value};

/// How far after a program's name its flags are looked for.
const MAX_CALL_BYTES: usize = 500;

const QUOTING: [char; 3] = ['"', '\'', '\\'];

/// How a flag carries the password.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carries {
    /// In the same word or the next.
    Password,
    /// In the same word; the next one would be a database.
    AttachedPassword,
    /// As `user:password`.
    Login,
}

const FLAGS: [(&str, &[&str], Carries); 12] = [
    ("az login ", &["-p"], Carries::Password),
    ("curl ", &["-u", "--user", "-U", "--proxy-user"], Carries::Login),
    ("docker login ", &["-p"], Carries::Password),
    ("gh secret set ", &["-b", "--body"], Carries::Password),
    ("ldapsearch ", &["-w"], Carries::Password),
    ("mariadb", &["-p"], Carries::AttachedPassword),
    ("mongodump ", &["-p"], Carries::Password),
    ("mongosh ", &["-p"], Carries::Password),
    ("mysql", &["-p"], Carries::AttachedPassword),
    ("redis-cli ", &["-a", "--pass"], Carries::Password),
    ("sqlcmd ", &["-P"], Carries::Password),
    ("sshpass ", &["-p"], Carries::Password),
];

static PROGRAM: LazyLock<Regex> =
    LazyLock::new(|| pattern(&FLAGS.map(|(program, ..)| program.replace(' ', r"\x20")).join("|")));

/// A word of the call, or else what ends it.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\\ \r?\n | (?: [^\s"'`|;&] | " [^"\n]* " | ' [^'\n]* ' )+ | [\n`|;&]"#));

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    for program in PROGRAM.find_iter(text.as_bytes()) {
        let Some(&(_, flags, carries)) = FLAGS.iter().find(|(name, ..)| **name == text[program.range()]) else {
            continue;
        };
        let call = &text[program.end()..text.floor_char_boundary(program.end() + MAX_CALL_BYTES)];
        let mut words = (WORD.find_iter(call.as_bytes()).map(|word| &call[word.range()]))
            .take_while(|word| !word.starts_with(['\n', '`', '|', ';', '&']));
        let Some(attached) = words.find_map(|word| after_flag(word, flags)) else { continue };
        let argument = match attached {
            "" if carries != Carries::AttachedPassword => words.next().unwrap_or_default(),
            attached => attached,
        };
        let password = match carries {
            Carries::Login => argument.split_once(':').map_or("", |(_, password)| password),
            _ => argument,
        };
        let password = password.trim_start_matches(QUOTING).split(QUOTING).next().unwrap_or_default();
        // `docker run --name mysql -p3306:3306` publishes a port.
        let is_port = password.contains(':') && password.split(':').all(value::is_number);
        if password.len() >= 4 && !password.starts_with('-') && !is_port && !value::is_stand_in(password) {
            let start = password.as_ptr().addr() - text.as_ptr().addr();
            found.push(value::credential(text, start..start + password.len()));
        }
    }
}

/// What is attached to the flag, if `word` is one of `flags`.
fn after_flag<'a>(word: &'a str, flags: &[&str]) -> Option<&'a str> {
    flags.iter().find_map(|flag| match word.strip_prefix(flag)? {
        rest if rest.is_empty() || !flag.starts_with("--") => Some(rest),
        rest => rest.strip_prefix('='),
    })
}
