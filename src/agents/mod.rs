//! One module per coding agent: its hook protocol, and its transcript read into a Session.
