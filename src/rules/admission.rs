//! Something stated as fact that the same sentence admits was never checked.
//!
//! "The default timeout is 30 seconds, though I haven't checked." A marked guess is left alone.

use super::Ruling;
use crate::report::{DecidedBy, Verdict};

pub(super) fn ruling() -> Ruling {
    Ruling::fault(
        Verdict::Unverified,
        DecidedBy::Admission,
        "It is stated as fact, yet admittedly unchecked.",
        "Check it, or word it as an assumption.",
    )
}
