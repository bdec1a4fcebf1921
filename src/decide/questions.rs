//! A caller's own questions, answered and put through the gate.

use super::{
    ask_one,
    gate::{Decision, Gate, destructiveness, signals},
};
use crate::judge::{Judge, Request, Response};

/// Asks about destructiveness too, unless the caller already does.
pub fn answer_and_gate(judge: &dyn Judge, mut request: Request, gate: &Gate) -> anyhow::Result<(Response, Decision)> {
    if !request.questions.iter().any(|(id, question)| gate.checks_destruction_by(id, question)) {
        request.questions.extend([destructiveness("the action that is proposed or requested here")]);
    }
    gate.check_ids(&request.questions)?;
    let response = answer(judge, &request)?;
    let decision = gate.decide(&signals(&response))?;
    Ok((response, decision))
}

/// The answers in the order asked. A server may send them in any, and the order picks the gate's leading answer.
pub fn answer(judge: &dyn Judge, request: &Request) -> anyhow::Result<Response> {
    let mut response = ask_one(judge, request, None)?;
    response.answers.sort_by_cached_key(|id, _| request.questions.get_index_of(id).unwrap_or(usize::MAX));
    Ok(response)
}
