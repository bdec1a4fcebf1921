//! Kev as a library: typed questions about a state, answered with probabilities in one forward pass.
//!
//! A [`Checkpoint`] is prepared once into a file, which [`Kev`] maps and answers [`system_one`] requests from.

mod agreement;
pub mod checkpoint;
mod config;
mod device;
mod encoder;
mod error;
pub mod hub;
mod kev;
mod mapping;
mod parts;
mod pass;
mod pointer;
mod prepared;
mod qwen;
mod random;
pub mod store;
pub mod system_one;
mod tokenizer;
mod usage;

pub use checkpoint::{Checkpoint, HeadFile};
pub use clear_head_kernels::Precision;
pub use config::{Config, LayerType};
pub use device::{DeviceChoice, Placement, place};
pub use encoder::{Branch, Encoded, MAX_REQUEST_TOKENS, MAX_ROW_TOKENS};
pub use error::{Error, Result};
pub use kev::{Kev, WORKING_MEMORY};
pub use parts::{Part, Role, Weights};
pub use pass::Pass;
pub use prepared::FORMAT_VERSION;
pub use qwen::Backbone;
pub use random::RandomWeights;
