//! One end of a conversation in JSON lines.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::Value;

pub(crate) struct Peer {
    output: Box<dyn Write>,
    lines: Receiver<String>,
}

impl Peer {
    pub(crate) fn new(input: impl Read + Send + 'static, output: impl Write + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(input).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { output: Box::new(output), lines }
    }

    /// Starts `command`, and speaks to it over its standard input and output.
    pub(crate) fn of(mut command: Command) -> (Self, Child) {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        (Self::new(child.stdout.take().unwrap(), child.stdin.take().unwrap()), child)
    }

    pub(crate) fn send_line(&mut self, line: &str) {
        self.output.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(&message.to_string());
    }

    pub(crate) fn receive_line(&self) -> String {
        self.lines.recv_timeout(Duration::from_mins(2)).expect("a message")
    }

    pub(crate) fn receive(&self) -> Value {
        serde_json::from_str(&self.receive_line()).unwrap()
    }
}
