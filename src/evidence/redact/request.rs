//! A System One request without its secrets, and with its JSON structure intact.

use serde_json::Value;

use super::{MASK, Redactor, dotenv::Source, scan, values};
use crate::judge::{Content, Criteria, Request};

impl Redactor {
    /// The request with its state, instructions and descriptions redacted. Ids and option names stay.
    pub fn request(&self, request: &Request) -> serde_json::Result<Request> {
        // A terminal's escape sequences can split a secret, or part it from its name. They stay if there is none.
        if let Some(plain) = without_escapes(request)? {
            let redacted = self.masked(&plain)?;
            if redacted != plain {
                return Ok(redacted);
            }
        }
        self.masked(request)
    }

    fn masked(&self, request: &Request) -> serde_json::Result<Request> {
        let mut secrets = Vec::new();
        if !matches!(Source::of_call(request.state.text()).1, Source::Other | Source::ConfigFile) {
            collect_env_values(&serde_json::from_str(request.state.json())?, &mut secrets);
        }
        let mut request = request.clone();
        let contents = contents(&mut request);
        // Only in the JSON source does a member's name stand beside its quoted value.
        for text in contents.iter().flat_map(|content| [content.json(), content.text()]) {
            collect(text, Source::Other, &mut secrets);
        }
        let mut informed = self.clone();
        informed.known.add(secrets);
        for content in contents {
            if informed.finds_any(content.json()) || informed.finds_any(content.text()) {
                let mut json: Value = serde_json::from_str(content.json())?;
                informed.redact_json(&mut json);
                *content = Content::try_from(&json)?;
            }
        }
        Ok(request)
    }

    fn finds_any(&self, text: &str) -> bool {
        self.known.places_in(text).next().is_some() || !scan(text, Source::Other).is_empty()
    }

    fn redact_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.redact(text).text,
            Value::Number(number) if self.known.contains(&number.to_string()) => *json = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(members) => {
                for (name, mut member) in std::mem::take(members) {
                    self.redact_json(&mut member);
                    if self.shows_by_its_name(&name, &member) {
                        member = MASK.into();
                    }
                    members.insert(self.redact(&name).text, member);
                }
            }
            _ => {}
        }
    }

    /// `"password": "admin"`, whose value is too common a word to be masked anywhere else.
    fn shows_by_its_name(&self, name: &str, member: &Value) -> bool {
        (member.is_string() || member.is_number())
            && self.finds_any(&format!("{name}: {member}"))
            && !self.finds_any(name)
            && !self.finds_any(&member.to_string())
    }
}

/// None if the request has none.
fn without_escapes(request: &Request) -> serde_json::Result<Option<Request>> {
    let mut plain = request.clone();
    for content in contents(&mut plain).into_iter().filter(|content| content.text().contains('\x1b')) {
        let mut json = serde_json::from_str(content.json())?;
        strip_escapes(&mut json);
        *content = Content::try_from(&json)?;
    }
    Ok((plain != *request).then_some(plain))
}

fn strip_escapes(json: &mut Value) {
    match json {
        Value::String(text) => *text = anstream::adapter::strip_str(text).to_string(),
        Value::Array(items) => items.iter_mut().for_each(strip_escapes),
        Value::Object(members) => members.values_mut().for_each(strip_escapes),
        _ => {}
    }
}

fn contents(request: &mut Request) -> Vec<&mut Content> {
    let mut contents = vec![&mut request.state];
    for question in request.questions.values_mut() {
        contents.push(&mut question.instructions);
        match &mut question.criteria {
            Criteria::Noul { yes, no } => contents.extend([yes, no]),
            Criteria::Choice(options) => contents.extend(options.values_mut()),
            Criteria::Score(levels) => contents.extend(levels),
        }
    }
    contents
}

fn collect(text: &str, source: Source, secrets: &mut Vec<String>) {
    secrets.extend(values(text, &scan(text, source)).map(str::to_owned));
}

/// A state that names a `.env` file may hold its lines, or a command that writes them, in any of its strings.
fn collect_env_values(json: &Value, secrets: &mut Vec<String>) {
    match json {
        Value::String(text) => {
            collect(text, Source::of_call(text).0, secrets);
            collect(text, Source::EnvOutput, secrets);
        }
        Value::Array(items) => items.iter().for_each(|item| collect_env_values(item, secrets)),
        Value::Object(members) => members.values().for_each(|member| collect_env_values(member, secrets)),
        _ => {}
    }
}
