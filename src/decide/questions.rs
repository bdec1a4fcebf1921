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
    let response = ask_one(judge, &request, None)?;
    let decision = gate.decide(&signals(&response))?;
    Ok((response, decision))
}
