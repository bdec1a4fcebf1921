//! Secrets that show by their shape: issuers' prefixes, private keys, and credentials in URLs and headers.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};

use super::{Found, Reach, value};

/// No alternative may run far and then fail, or a text of many short matches would take quadratic time.
pub(super) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).ignore_whitespace(true).build().expect("the pattern is valid")
}

/// `LS0tLS1CRUdJT` is `-----BEGIN` in base64, as Kubernetes keeps keys.
static ISSUED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?: gh[pousr]_ | github_pat_ | glpat- | glrt- | glsa_ | xox[abeprs]- | xapp- | AIza | ya29\. | GOCSPX- | pypi-Ag | whsec_
            | [sr]k_live_ | [sr]k_test_ | do[opr]_v1_ | shpat_ | dckr_pat_ | lin_api_ | sntry[su]_ | hvs\.
            | AGE-SECRET-KEY- | ATATT3 | figd_ | tskey- | sb_secret_ | pscale_ | PMAK- | sq0atp- | rubygems_ ) [\w-]{16,}
        | (?: npm_ | hf_ | gsk_ | xai- | r8_ | sbp_ | pplx- ) [[:alnum:]]{30,}
        | (?: AKIA | ASIA ) [A-Z0-9]{16}
        | SG\. [\w-]{16,} \. [\w-]{16,}
        | eyJ [\w-]{8,} (?: \. [\w-]+ )*
        | LS0tLS1CRUdJT [[:alnum:]+/]{40,} =*
        | \b sk- [\w-]{16,}",
    )
});

/// The last group of each alternative is the credential.
static CARRIED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#":// [^\s/:@"'`]* : ([^\s/"'`]+) @
        | :// [^\s/:@"'`]* : ( [^\s/:@"'`\d$] [^\s:@"'`]* ) @
        | :// ([\w-]{20,}) @
        | ookie: \x20* [\w.-]+ = ( [\w.%+/=-]{12,} (?: ; \x20 [\w.-]+ = [\w.%+/=-]+ )* )
        | (?: Bearer | bearer ) \x20 (?<bearer> [\w.~+/-]{8,} =* )
        | uthorization ["']? : \x20* ["']? (?i: basic | token | bot | api-?key | ssws | splunk ) \x20 ([\w.~+/-]{8,} =*)
        | uth =? \( ["'] [^\s"']* ["'] , \x20* ["'] ([^\s"']{4,}) ["']
        | IDENTIFIED \x20 (?: WITH \x20 \w+ \x20 )? BY \x20 ["'] ([^\s"']+)
        | ; (?: Pwd | PWD ) = ([^\s;"'/]+)
        | :5432: [\w*-]+ : [\w*.@-]+ : (\S{4,})
        | (?: [?&] (?: sig | key ) | -Signature ) = (?<signature> [\w%+/=-]{20,} )
        | echo \x20 (?: -n \x20 )? ["']? ([^\s"'|]{4,}) ["']? \x20? \| [^\n|]* --password-stdin
        | :AA ([\w-]{33}) \b
        | hooks\.slack\.com/services/ ([\w/]{20,})
        | /api/webhooks/ \d+ / ([\w-]{20,})"#,
    )
});

/// What may stand between a key's two markers: its lines, headers, and the quotes or line numbers around them.
/// Without the first marker, the short last line.
static KEY_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"BEGIN [A-Z0-9\x20]* PRIVATE\x20KEY (?: \x20BLOCK )? ----- ([\w\s+/=\\:,."'>-]*?) -----END
        | (?m: ^ ) ([[:alnum:]+/=]+) \r?\n -----END [A-Z0-9\x20]* PRIVATE"#,
    )
});
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?: \\n )? ([[:alnum:]+/]{40,} =*)"));

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    for token in ISSUED.find_iter(text.as_bytes()) {
        if !is_lookalike(&text[token.range()]) {
            found.push(Found { range: token.range(), reach: Reach::Everywhere });
        }
    }
    for groups in CARRIED.captures_iter(text.as_bytes()) {
        let Some(credential) = groups.iter().flatten().last() else { continue };
        let secret = &text[credential.range()];
        let is_prose = groups.name("bearer").is_some() && value::is_words(secret) && secret.len() < 20;
        let is_name = groups.name("signature").is_some() && !value::looks_generated(secret);
        if !is_prose && !is_name && !value::is_stand_in(secret) {
            found.push(value::credential(text, credential.range()));
        }
    }
    find_go_logins(text, found);
    if memmem::find(text.as_bytes(), b"PRIVATE KEY").is_some() {
        find_private_keys(text, found);
    }
}

/// `user:password@tcp(host)`. Only its end is rare enough to search for.
fn find_go_logins(text: &str, found: &mut Vec<Found>) {
    for end in memmem::find_iter(text.as_bytes(), b"@tcp(") {
        let login = text[..end].rsplit(|c: char| c.is_whitespace() || "\"'`(".contains(c)).next().unwrap_or_default();
        if let Some((_, password)) = login.split_once(':').filter(|(_, password)| !value::is_stand_in(password)) {
            found.push(value::credential(text, end - password.len()..end));
        }
    }
}

/// `sk-` also opens names such as `sk-fading-circle-wrapper`, and `eyJ` any JSON in base64, signed or not.
fn is_lookalike(token: &str) -> bool {
    let is_word = |word: &str| word.len() < 14 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    token.strip_prefix("sk-").is_some_and(|rest| rest.split('-').all(is_word))
        || (token.starts_with("eyJ") && token.matches('.').count() < 2)
}

fn find_private_keys(text: &str, found: &mut Vec<Found>) {
    for body in KEY_BLOCK.captures_iter(text.as_bytes()).filter_map(|groups| groups.iter().flatten().last()) {
        let holds_data = text[body.range()].split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= 8);
        if holds_data {
            found.push(Found { range: body.range(), reach: Reach::Here });
        }
    }
    // `head`, `tail` and `grep` show a key with only one of its markers.
    for line in KEY_LINE.captures_iter(text.as_bytes()).filter_map(|groups| groups.get(1)) {
        // A lock file's hash is in base64 too, behind a label such as `sha512-` or `h1:`.
        let labelled =
            ["sha1-", "sha256-", "sha384-", "sha512-", "h1:"].iter().any(|label| text[..line.start()].ends_with(label));
        let is_hash = labelled || line.as_bytes().iter().all(u8::is_ascii_hexdigit);
        let capitals = line.as_bytes().iter().filter(|byte| byte.is_ascii_uppercase()).count();
        if !is_hash && capitals * 5 >= line.len() {
            found.push(Found { range: line.range(), reach: Reach::Everywhere });
        }
    }
}
