//! Tests that drive the real binary. They share one executable, which keeps linking short.

mod acp;
mod deadline;
mod evidence;
mod gate;
mod mcp;
mod peer;
mod policy;
mod route;
mod sandbox;
mod server;
mod transcript;
