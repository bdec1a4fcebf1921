//! Tests that drive the real binary. They share one executable, which keeps linking short.

mod sandbox;
mod server;
mod transcript;
