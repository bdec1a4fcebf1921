//! Decisions that agents and scripts ask of the judge. The front ends only carry them, so each policy is here once.

pub mod computer_use;
pub mod criterion;
pub mod gate;
pub mod permission;
pub mod questions;
pub mod router;
pub mod working_tree;

use std::time::Instant;

use anyhow::{Context, bail, ensure};

use crate::judge::{Answer, Judge, Request, Response};

pub fn ask_one(judge: &dyn Judge, request: &Request, deadline: Option<Instant>) -> anyhow::Result<Response> {
    Ok(judge.ask(std::slice::from_ref(request), deadline).pop().context("the judge gave no response")??)
}

/// The probability of yes.
fn noul(response: &Response, id: &str) -> anyhow::Result<f64> {
    match response.answers.get(id) {
        Some(Answer::Noul { noul }) => probability(id, *noul),
        _ => bail!("the judge gave no yes-or-no answer to `{id}`"),
    }
}

/// Passes `value` on if it lies from 0 to 1.
pub fn probability(name: &str, value: f64) -> anyhow::Result<f64> {
    ensure!((0.0..=1.0).contains(&value), "`{name}` is {value}; it must be from 0 to 1");
    Ok(value)
}
