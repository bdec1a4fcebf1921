//! What to ask, and the policy that turns answers into a Report.
