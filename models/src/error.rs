use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The checkpoint is unreadable, or would not give the answers that it was trained to give.
    #[error("cannot run this checkpoint: {0}")]
    Refused(String),
    /// The prepared file must be made again.
    #[error("the prepared model is damaged: {0}")]
    Damaged(String),
    #[error("{what} has {} tokens, over the limit of {limit}", .tokens.map_or("too many".into(), |n| n.to_string()))]
    TooLong { what: &'static str, tokens: Option<usize>, limit: usize },
    #[error("the deadline passed before the model answered")]
    OutOfTime,
    #[error("{0}")]
    Device(String),
    #[error("{message}")]
    Io { kind: std::io::ErrorKind, message: String },
    #[error("the model failed: {0}")]
    Compute(String),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |error| Self::Io { kind: error.kind(), message: format!("cannot read {}: {error}", path.display()) }
    }

    pub(crate) fn malformed<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |error| Self::Refused(format!("{}: {error}", path.display()))
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        match error {
            // Under RUST_BACKTRACE it would bury the cause, and differ from one run to the next.
            candle_core::Error::WithBacktrace { inner, .. } => (*inner).into(),
            error => Self::Compute(error.to_string()),
        }
    }
}

/// Returns [`Error::Refused`] with the given reason unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Refused(format!($($reason)+)));
        }
    };
}
pub(crate) use require;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backtrace_stays_out_of_the_message() {
        let inner = Box::new(candle_core::Error::Msg("no card".into()));
        let backtrace = Box::new(std::backtrace::Backtrace::force_capture());
        let error = Error::from(candle_core::Error::WithBacktrace { inner, backtrace });
        assert_eq!(error, Error::Compute("no card".into()));
    }
}
