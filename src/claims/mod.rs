//! An answer split into claims, each with its byte span.
