//! Tests that drive the real binary. They share one executable, which keeps linking short.

mod acp;
mod gate;
mod mcp;
mod peer;
mod route;
mod sandbox;
mod server;
mod transcript;
