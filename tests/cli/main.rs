//! Tests that drive the real binary. They share one executable, which keeps linking short.

mod acp;
mod ask;
mod deadline;
mod download;
mod evidence;
mod gate;
mod hub_server;
mod mcp;
mod peer;
mod policy;
mod pull;
mod route;
mod sandbox;
mod server;
mod tiny;
mod transcript;
