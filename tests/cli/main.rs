//! Tests that drive the real binary. They share one executable, which keeps linking short.

mod acp;
mod ask;
mod check;
mod claude_logs;
mod damaged_logs;
mod deadline;
mod download;
mod evidence;
mod gate;
mod hook;
mod hub_server;
mod mcp;
mod other_agents;
mod peer;
mod policy;
mod pull;
mod route;
mod sandbox;
mod server;
mod tiny;
mod transcript;
