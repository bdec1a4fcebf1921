//! Runs a step of the hook so that neither a hang nor a panic in it can keep the hook from answering.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
    sync::mpsc,
    thread,
    time::Instant,
};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cut {
    #[error("it was still not done at the deadline (CLEAR_HEAD_DEADLINE)")]
    Late,
    #[error("internal error: {0}")]
    Crashed(String),
}

/// A step that is late is left running; it ends with the process.
pub(super) fn until<T: Send + 'static>(limit: Instant, step: impl FnOnce() -> T + Send + 'static) -> Result<T, Cut> {
    let (sender, receiver) = mpsc::channel();
    let work = move || sender.send(catching(step)).ok();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(|error| Cut::Crashed(error.to_string()))?;
    receiver.recv_timeout(limit.saturating_duration_since(Instant::now())).unwrap_or(Err(Cut::Late))
}

pub(super) fn catching<T>(step: impl FnOnce() -> T) -> Result<T, Cut> {
    panic::catch_unwind(AssertUnwindSafe(step)).map_err(|panic| Cut::Crashed(message(&*panic).into()))
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
