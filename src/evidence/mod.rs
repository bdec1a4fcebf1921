//! The index over a Session, and retrieval from it.
//!
//! Session → passages → [`Index`] → [`Ranking`] → [`Excerpt`] → quotes → [`state`]

mod excerpt;
mod index;
mod passages;
mod query;
pub mod redact;
mod search;
mod terms;
mod thesaurus;
pub mod tokens;

pub use excerpt::{Excerpt, state};
pub use index::Index;
pub use query::{Query, introduces_the_past};
pub use search::Ranking;
