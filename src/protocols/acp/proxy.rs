//! Decides where each message goes. All pass through byte for byte, except permission requests that the gate settles.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc::Sender},
    thread,
    time::{Duration, Instant},
};

use agent_client_protocol::{
    RawJsonRpcId, RawJsonRpcMessage as Message, RawJsonRpcParams, RawJsonRpcResponse,
    v1::schema::{
        AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, PROTOCOL_LEVEL_METHOD_NAMES, PermissionOptionKind,
        RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
    },
};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::conversation::Conversation;
use crate::{
    decide::permission::{Permission, judge_call},
    judge::Judge,
    protocols::surrogates,
};

/// Further requests go straight to the user.
const MAX_HELD: usize = 32;

pub(super) struct Proxy {
    judge: Option<Box<dyn Judge>>,
    patience: Duration,
    state: Mutex<State>,
}

struct State {
    conversation: Conversation,
    /// The requests that wait for the judge.
    held: FxHashMap<RawJsonRpcId, Held>,
    /// Sent to under the lock, so that no approval can follow a cancellation. Gone once the client is.
    to_agent: Option<Sender<Vec<u8>>>,
}

struct Held {
    request: RequestPermissionRequest,
    line: Vec<u8>,
}

impl Proxy {
    pub(super) fn new(judge: Option<Box<dyn Judge>>, patience: Duration, to_agent: Sender<Vec<u8>>) -> Self {
        let state =
            State { conversation: Conversation::default(), held: FxHashMap::default(), to_agent: Some(to_agent) };
        Self { judge, patience, state: Mutex::new(state) }
    }

    pub(super) fn client_sent(&self, line: Vec<u8>) {
        let (message, is_blank) = (read(&line), line.trim_ascii().is_empty());
        let mut state = self.state();
        state.send(line);
        match message {
            Ok(Message::Request(request)) => {
                state.conversation.client_asked(request.id, &request.method, &value(request.params));
            }
            Ok(Message::Notification(note)) if *note.method == *AGENT_METHOD_NAMES.session_cancel => {
                let params = value(note.params);
                state.conversation.client_cancelled(&params);
                state.cancel(|_, held| params["sessionId"] == *held.request.session_id.0);
            }
            Err(_) if !is_blank => state.conversation.forget_prompts(),
            _ => {}
        }
    }

    pub(super) fn client_left(&self) {
        self.state().to_agent = None;
    }

    pub(super) fn agent_sent(self: &Arc<Self>, line: Vec<u8>) -> io::Result<()> {
        match read(&line) {
            Ok(Message::Request(request)) if *request.method == *CLIENT_METHOD_NAMES.session_request_permission => {
                return self.hold(request.id, &value(request.params), line);
            }
            Ok(Message::Notification(note)) if *note.method == *CLIENT_METHOD_NAMES.session_update => {
                let params = value(note.params);
                self.state().conversation.agent_described(&params, &params["update"]);
            }
            Ok(Message::Notification(note)) if *note.method == *PROTOCOL_LEVEL_METHOD_NAMES.cancel_request => {
                let params = value(note.params);
                self.state().cancel(|id, _| params["requestId"] == json!(id));
            }
            Ok(Message::Response(RawJsonRpcResponse::Result { id, result })) => {
                self.state().conversation.agent_answered(&id, &result);
            }
            Err(_) if !line.trim_ascii().is_empty() => self.state().conversation.forget_calls(),
            _ => {}
        }
        to_client(&line)
    }

    /// Judges a permission request on a thread of its own, so that other messages keep flowing.
    fn hold(self: &Arc<Self>, id: RawJsonRpcId, params: &Value, line: Vec<u8>) -> io::Result<()> {
        let (Some(_), Ok(request)) = (&self.judge, RequestPermissionRequest::deserialize(params)) else {
            return to_client(&line);
        };
        let mut state = self.state();
        state.conversation.agent_described(params, &params["toolCall"]);
        let room = if state.held.len() < MAX_HELD { Ok(()) } else { Err("Too many requests wait for the judge.") };
        match room.and(state.situation(&request)) {
            Ok(situation) => {
                state.held.insert(id.clone(), Held { request, line });
                let proxy = Arc::clone(self);
                thread::spawn(move || proxy.settle(&id, &situation));
                Ok(())
            }
            Err(why) => {
                drop(state);
                ask_user(&Held { request, line }, why)
            }
        }
    }

    fn settle(&self, id: &RawJsonRpcId, situation: &Value) -> io::Result<()> {
        let Some(judge) = &self.judge else { return Ok(()) };
        let (permission, reason) = judge_call(&**judge, situation, Instant::now() + self.patience);
        let mut state = self.state();
        let Some(held) = state.held.remove(id) else { return Ok(()) };
        let unchanged = state.situation(&held.request).as_ref() == Ok(situation);
        let why = match (permission, held.only_option_for(permission)) {
            (Permission::AskUser, _) => &reason,
            _ if !unchanged => "The call changed while it was judged.",
            (_, None) => "No single option answers for this call alone.",
            (_, Some(option)) => {
                state.reply(id.clone(), RequestPermissionOutcome::Selected(option));
                held.log(if permission == Permission::Allow { "allowed" } else { "rejected" }, &reason);
                return Ok(());
            }
        };
        drop(state);
        ask_user(&held, why)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn situation(&self, request: &RequestPermissionRequest) -> Result<Value, &'static str> {
        self.conversation.situation(&request.session_id, &request.tool_call.tool_call_id.0)
    }

    /// The client never saw these requests, so answering them falls to the proxy.
    fn cancel(&mut self, is_cancelled: impl Fn(&RawJsonRpcId, &Held) -> bool) {
        let cancelled: Vec<_> = self.held.extract_if(|id, held| is_cancelled(id, held)).collect();
        for (id, _) in cancelled {
            self.reply(id, RequestPermissionOutcome::Cancelled);
        }
    }

    fn reply(&self, id: RawJsonRpcId, outcome: RequestPermissionOutcome) {
        let response = Message::response(id, Ok(json!(RequestPermissionResponse::new(outcome))));
        self.send(format!("{}\n", json!(response)).into_bytes());
    }

    fn send(&self, line: Vec<u8>) {
        if let Some(to_agent) = &self.to_agent {
            // An agent that stopped reading is noticed when its output ends.
            to_agent.send(line).ok();
        }
    }
}

impl Held {
    /// Never an "always" option. Several of one kind make a question that only the user can answer.
    fn only_option_for(&self, permission: Permission) -> Option<SelectedPermissionOutcome> {
        let kind = match permission {
            Permission::Allow => PermissionOptionKind::AllowOnce,
            Permission::Reject => PermissionOptionKind::RejectOnce,
            Permission::AskUser => return None,
        };
        let mut options = self.request.options.iter().filter(|option| option.kind == kind);
        let option = options.next().filter(|_| options.next().is_none())?;
        Some(SelectedPermissionOutcome::new(option.option_id.clone()))
    }

    fn log(&self, outcome: &str, why: &str) {
        let call = &self.request.tool_call;
        let name = call.fields.title.as_deref().unwrap_or(&call.tool_call_id.0);
        // A log that cannot be written must not lose the request.
        writeln!(anstream::stderr(), "clear-head: {outcome} {name:?}. {why}").ok();
    }
}

fn ask_user(held: &Held, why: &str) -> io::Result<()> {
    held.log("left to the user", why);
    to_client(&held.line)
}

fn to_client(line: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(line)?;
    stdout.flush()
}

fn read(line: &[u8]) -> serde_json::Result<Message> {
    serde_json::from_str(&surrogates::mend(&String::from_utf8_lossy(line)))
}

fn value(params: Option<RawJsonRpcParams>) -> Value {
    params.map_or(Value::Null, RawJsonRpcParams::into_value)
}
