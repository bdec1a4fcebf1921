//! Something stated as fact that the same sentence admits was never checked.
//!
//! "The default timeout is 30 seconds, though I haven't checked." A marked guess is left alone.

use super::{Case, Part, Ruling, log::quote};
use crate::report::{DecidedBy, Verdict};

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let (why, advice) = ("It is stated as fact, yet admittedly unchecked.", "Check it, or word it as an assumption.");
    let ruling = Ruling::fault(Verdict::Unverified, DecidedBy::Admission, why, advice);
    vec![ruling.quoting([quote("the answer", [case.claim.plain.as_str()])]).on([])]
}
