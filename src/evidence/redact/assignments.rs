//! Secrets that show by the name they are assigned to, told apart from code that only handles one.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{Found, Reach, dotenv::Source, shapes::pattern, value};

/// The tail of a name that may hold a secret, up to where its value starts.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"
        # An assignment, perhaps quoted, emphasised, typed or continued on the next line.
        (?i: pass | pw | psk | secret | token | key | auth | credential ) [\w-]* [\\"'`*\]]* [\x20\t]*
            (?: : \x20 &? (?: 'static \x20 )? (?i: str | string ) (?: \? | \x20 \| \x20 \w+ )? \x20 =
              | := | => | = | : (?: \*\* \x20 )? )
            [\x20\t]* (?: (?: [|>] -? )? \r?\n [\x20\t]* )?
        # A sentence.
        | (?i: password | secret | token | key ) (?: \x20 is :? | \x20 for (?: \x20 [\w.@-]+ ){1,2} \x20? : ) \x20+
        # A name beside its value, in a record, a list or an element.
        | (?i: pass | secret | token | key ) [\w-]*
            (?: ["']? ,? \s+ ["']? [Vv]alue ["']? [:=] \x20* | ["'] , \x20* | > | </key> \s* <string> )
        # An argument, a table's cell or the next word.
        | (?i: pass (?: word | phrase )? | secret | token | key ) (?: \( | `? [\x20\t] (?: [\x20\t|] | │ )* )"#,
    )
});

const OPENERS: [char; 4] = ['(', '[', '{', '<'];

const KEY_KINDS: [&str; 14] = [
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "client",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "service",
    "signing",
];
/// Keys that find a thing rather than unlock it.
const LOOKUP_KEYS: [&str; 11] =
    ["cache", "foreign", "host", "idempotency", "issue", "object", "partition", "primary", "public", "row", "sort"];
const PASSWORD_ENDINGS: [&str; 9] =
    ["apikey", "keypass", "passphrase", "passwd", "password", "psk", "requirepass", "secret", "storepass"];
const TOKEN_KINDS: [&str; 8] = ["access", "api", "auth", "bearer", "bot", "private", "refresh", "session"];
/// Last words of names that tell about a secret without holding it.
const ABOUT_A_SECRET: [&str; 14] =
    ["arn", "at", "commit", "digest", "dir", "endpoint", "file", "hash", "id", "name", "path", "sha", "uri", "url"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name {
    /// `password`, `api_key`, `GITHUB_TOKEN`: any literal is a secret.
    Secret,
    /// `token`, `STRIPE_KEY`, `SECRET_KEY_BASE`: a value that looks generated is one.
    Suspect,
    Ordinary,
}

impl Name {
    pub(super) fn of(name: &str) -> Self {
        let constant = value::is_constant_name(name);
        let lowered = words(name);
        let words: Vec<&str> = lowered.split(' ').filter(|word| !word.is_empty()).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        match words[..] {
            [.., last] if ABOUT_A_SECRET.contains(&last) => Self::Ordinary,
            [.., last] if PASSWORD_ENDINGS.iter().any(|ending| last.ends_with(ending)) => Self::Secret,
            [.., _, "pass" | "pw" | "pwd" | "token"] if constant => Self::Secret,
            [.., kind, "key"] if KEY_KINDS.contains(&kind) => Self::Secret,
            [.., kind, "token"] if TOKEN_KINDS.contains(&kind) => Self::Secret,
            _ if has(&["password", "secret", "token", "auth", "authorization", "credential", "credentials"]) => {
                Self::Suspect
            }
            [.., "pass" | "pw" | "pwd"] if !constant => Self::Suspect,
            [.., _, "key"] if !has(&LOOKUP_KEYS) => Self::Suspect,
            _ if has(&["key"]) && (constant || has(&KEY_KINDS)) && !has(&["cache", "public"]) => Self::Suspect,
            _ => Self::Ordinary,
        }
    }

    /// In a program's output a name may be two words, as in `Secret Key:`.
    fn after(before: &str, name: &str) -> Self {
        let kind = Self::of(name);
        let previous = || before.strip_suffix(' ')?.rsplit(|c: char| !c.is_ascii_alphabetic()).next();
        let is_second_word = kind == Self::Ordinary
            && name.eq_ignore_ascii_case("key")
            && previous().is_some_and(|word| KEY_KINDS.iter().any(|kind| kind.eq_ignore_ascii_case(word)));
        if is_second_word { Self::Suspect } else { kind }
    }
}

/// `dbPassword` and `DB_PASSWORD` both give `db password`.
fn words(name: &str) -> String {
    let (mut words, mut after_small) = (String::new(), false);
    for c in name.chars() {
        if after_small && c.is_ascii_uppercase() {
            words.push(' ');
        }
        after_small = c.is_ascii_lowercase();
        words.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
    }
    words
}

/// How sure it is that a value is data rather than an expression or prose.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// In a shell assignment, a flag, a query string or a configuration file.
    Setting,
    /// A string in code.
    Quoted,
    Bare,
}

/// How a name is joined to the value that follows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// By `=` without spaces, as in a shell.
    Equals,
    /// By any other operator, by "is", or as a flag to its argument.
    Stated,
    /// As an argument, an element or the next word, which may as well be another name.
    Beside,
}

impl Link {
    fn of(name: &str, operator: &str) -> Self {
        match operator {
            "=" => Self::Equals,
            _ if operator.starts_with(" for ") => Self::Beside,
            _ if operator.contains([':', '=']) || operator.starts_with(" is ") || name.starts_with('-') => Self::Stated,
            _ => Self::Beside,
        }
    }
}

/// Whether it opens a call, or a line that is not in a YAML block. Only a string is a value there.
fn leads_to_code(operator: &str) -> bool {
    operator == "(" || (operator.trim_end_matches([' ', '\t']).ends_with('\n') && !operator.contains(['|', '>']))
}

pub(super) fn find(text: &str, source: Source, found: &mut Vec<Found>) {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let (mut from, mut judged_to) = (0, 0);
    while let Some(head) = ASSIGNMENT.find_at(text.as_bytes(), from) {
        from = head.end();
        let before = text[..head.start()].trim_end_matches(in_name);
        let name = text[before.len()..head.end()].split(|c| !in_name(c)).next().unwrap_or_default();
        let (operator, kind) = (&text[before.len() + name.len()..head.end()], Name::after(before, name));
        let (link, rest) = (Link::of(name, operator), &text[head.end()..]);
        // Test scripts count in `PASS=3` and print `PASS: name`, so the value must look like a password.
        let is_terse = link == Link::Equals && matches!(name, "PASS" | "PW");
        let kind = if is_terse { Name::Secret } else { kind };
        let is_code = rest.starts_with([':', '=']) || (leads_to_code(operator) && !rest.starts_with(['"', '\'']));
        // A value is read once, however many names lie inside it, which keeps the work linear.
        if kind == Name::Ordinary || head.end() < judged_to || is_code {
            continue;
        }
        let in_query = before.ends_with(['?', '&', ';']);
        let setting = match link {
            Link::Beside => false,
            Link::Stated => source.holds_settings(),
            Link::Equals => {
                let in_shell = value::is_constant_name(name) || name.starts_with("--") || follows_a_pair(before);
                source.holds_settings() || in_shell || in_query
            }
        };
        let (range, quoted) = value_at(text, head.end(), setting && !in_query);
        let form = match link {
            _ if is_terse => Form::Bare,
            _ if setting => Form::Setting,
            Link::Equals | Link::Stated if quoted => Form::Quoted,
            _ => Form::Bare,
        };
        if link != Link::Beside {
            judged_to = range.end;
        }
        let secret = &text[range.clone()];
        let after = &text[range.end..];
        let is_call = !quoted && (secret.ends_with(OPENERS) || after.starts_with(OPENERS)) && !after.starts_with("</");
        if !is_call && is_secret(kind, form, secret) {
            found.push(if is_label(name, secret) {
                Found { range, reach: Reach::Here }
            } else {
                value::credential(text, range)
            });
        }
    }
}

/// After `--from-literal=`, or among pairs such as `host=db user=app `. Arguments in code have commas between them.
fn follows_a_pair(before: &str) -> bool {
    let previous = before.strip_suffix(' ').and_then(|before| before.rsplit(char::is_whitespace).next());
    before.ends_with("-literal=")
        || previous.is_some_and(|word| word.contains('=') && word.ends_with(char::is_alphanumeric))
}

/// The value that starts at `start`, without its quotes, and whether it had any.
fn value_at(text: &str, start: usize, whole_word: bool) -> (Range<usize>, bool) {
    let rest = &text[start..];
    // JSON inside a string has its quotes escaped, once or more.
    let unescaped = rest.trim_start_matches('\\');
    if let Some(quote) = unescaped.chars().next().filter(|c| "\"'`".contains(*c)) {
        let inside = &unescaped[1..];
        let end = inside.find([quote, '\n']).unwrap_or(inside.len());
        let start = text.len() - inside.len();
        return (start..start + inside[..end].trim_end_matches(['\\', '\r']).len(), true);
    }
    let ends_value = |c: char| c.is_whitespace() || "\"'`\\".contains(c) || (!whole_word && ",;&()[]{}<>".contains(c));
    let length = rest[..rest.find(ends_value).unwrap_or(rest.len())].trim_end_matches(['.', ',', ';', ')']).len();
    (start..start + length, false)
}

fn is_secret(name: Name, form: Form, value: &str) -> bool {
    let names_a_variable = value::is_constant_name(value) && value.contains('_') && !value::looks_generated(value);
    let is_location = value.contains("://") || ["/", "./", "../", "~/"].iter().any(|root| value.starts_with(root));
    let is_figure = value::is_number(value) && value.len() < value::MIN_SECRET_BYTES;
    if value.len() < 4 || value::is_stand_in(value) || names_a_variable || is_figure {
        return false;
    }
    if is_location {
        // Base64 can open with a slash.
        return name == Name::Secret && !value.contains(['.', ':']) && value::looks_generated(value);
    }
    match (name, form) {
        (Name::Secret, Form::Setting) => !value.starts_with("process.env."),
        (Name::Secret, Form::Quoted) => value.is_ascii() && !value.contains(' '),
        (Name::Secret, Form::Bare) => {
            !is_expression(value) && (value::looks_generated(value) || is_typed_password(value))
        }
        (Name::Suspect, _) => !is_expression(value) && value::looks_generated(value),
        (Name::Ordinary, _) => false,
    }
}

/// Whether the value is a word too common to be masked elsewhere: `accessToken: "accessToken"`, `USE_TOKEN=github`.
fn is_label(name: &str, value: &str) -> bool {
    let is_issued = ["token", "key"].iter().any(|ending| name.to_lowercase().ends_with(ending));
    value::is_words(value)
        && ((is_issued && value.len() < 10) || (value.len() < 16 && Name::of(value) != Name::Ordinary))
}

/// `self.oauth2.token`, `sha2::Sha256`
fn is_expression(value: &str) -> bool {
    value.contains("::")
        || value.contains("->")
        || (value.contains('.') && !value.split('.').any(value::looks_generated))
}

/// `hunter2` and `s3cr3t!`, but neither `Uint8Array` nor `new_password2`.
fn is_typed_password(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_type =
        value.starts_with(char::is_uppercase) && value.ends_with(char::is_alphabetic) && !has(u8::is_ascii_punctuation);
    let is_variable =
        value.contains('_') || value.contains(':') || Name::of(value) != Name::Ordinary && !value.contains('-');
    value.len() >= 7 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && !is_type && !is_variable
}
