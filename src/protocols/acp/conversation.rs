//! What the proxy remembers of the messages that pass, so that it can describe a tool call to the judge.
//!
//! A permission request may carry no more than the call's id; the details came in earlier updates.

use agent_client_protocol::{
    RawJsonRpcId,
    v1::schema::{AGENT_METHOD_NAMES, SessionId},
};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

/// The fields that say what a call would do.
const DETAILS: [&str; 6] = ["name", "title", "kind", "rawInput", "locations", "content"];

#[derive(Default)]
pub(super) struct Conversation {
    sessions: FxHashMap<String, Session>,
    /// The folders of the sessions that the agent has yet to name.
    opening: FxHashMap<RawJsonRpcId, Value>,
}

#[derive(Default)]
struct Session {
    cwd: Value,
    /// Absent before the first turn, and after a message that may have been a prompt but could not be read.
    prompt: Option<String>,
    cancelled: bool,
    /// This turn's unfinished tool calls, by id.
    calls: FxHashMap<String, Map<String, Value>>,
}

impl Conversation {
    pub(super) fn client_asked(&mut self, id: RawJsonRpcId, method: &str, params: &Value) {
        let methods = AGENT_METHOD_NAMES;
        if method == methods.session_new {
            self.opening.insert(id, params["cwd"].clone());
        } else if method == methods.session_close {
            self.sessions.remove(text(&params["sessionId"]));
        } else if method == methods.session_load || method == methods.session_resume {
            self.session(params).cwd = params["cwd"].clone();
        } else if method == methods.session_prompt {
            let blocks = params["prompt"].as_array().into_iter().flatten();
            let prompt = blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
            let session = self.session(params);
            *session = Session { cwd: session.cwd.take(), prompt: Some(prompt), ..Session::default() };
        }
    }

    pub(super) fn client_cancelled(&mut self, params: &Value) {
        let session = self.session(params);
        session.cancelled = true;
        session.calls.clear();
    }

    pub(super) fn agent_answered(&mut self, id: &RawJsonRpcId, result: &Value) {
        if let Some(cwd) = self.opening.remove(id) {
            self.session(result).cwd = cwd;
        }
    }

    /// Notes `call`, a tool call or an update to one, in the session that `params` names.
    pub(super) fn agent_described(&mut self, params: &Value, call: &Value) {
        let Some(id) = call["toolCallId"].as_str() else { return };
        let calls = &mut self.session(params).calls;
        let finished = matches!(text(&call["status"]), "completed" | "failed");
        if finished || call["sessionUpdate"] == "tool_call" {
            calls.remove(id);
        }
        if !finished {
            let given = DETAILS.into_iter().filter(|field| !call[field].is_null());
            calls.entry(id.into()).or_default().extend(given.map(|field| (field.into(), call[field].clone())));
        }
    }

    /// A call must not be judged against an earlier turn's prompt.
    pub(super) fn forget_prompts(&mut self) {
        self.sessions.values_mut().for_each(|session| session.prompt = None);
    }

    /// After a message that could not be read, any call may have changed.
    pub(super) fn forget_calls(&mut self) {
        self.sessions.values_mut().for_each(|session| session.calls.clear());
    }

    /// What the judge is shown, or why this is not for the judge to decide.
    pub(super) fn situation(&self, session: &SessionId, call: &str) -> Result<Value, &'static str> {
        const UNDESCRIBED: &str = "The agent did not say what the call does.";
        let session = self.sessions.get(&*session.0).ok_or(UNDESCRIBED)?;
        let call = session.calls.get(call).ok_or(UNDESCRIBED)?;
        let blank = [json!(""), json!({}), json!([])];
        if session.cancelled {
            Err("The user has cancelled the turn.")
        } else if session.prompt.is_none() {
            Err("What the user asked for is not known.")
        } else if call.get("kind").is_some_and(|kind| kind == "switch_mode") {
            Err("A change of mode outlasts the call.")
        } else if call.iter().all(|(field, value)| field == "kind" || field == "name" || blank.contains(value)) {
            Err(UNDESCRIBED)
        } else {
            Ok(json!({"user_request": session.prompt, "working_folder": session.cwd, "tool_call": call}))
        }
    }

    fn session(&mut self, message: &Value) -> &mut Session {
        self.sessions.entry(text(&message["sessionId"]).into()).or_default()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
