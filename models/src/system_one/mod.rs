//! The System One wire format, which Kev and the hosted Jev API share.

mod content;
mod request;
mod response;

pub use content::Content;
pub use request::{Criteria, Question, Request};
pub use response::{Answer, Response, Usage};
