//! Kev as a library: typed questions about a state, answered with probabilities in one forward pass.

pub mod system_one;
