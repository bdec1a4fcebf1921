//! An Agent Client Protocol proxy: the client is on standard input and output, and the agent is a child process.
//!
//! The messages are the official crate's, but the pipes are plain threads. Its connections re-encode what they carry
//! and queue it without bound, and a proxy should be invisible in both respects.

mod conversation;
mod proxy;

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};

use self::proxy::Proxy;
use crate::judge::Judge;

const MAX_MESSAGE_BYTES: u64 = 256 << 20;
/// How long the agent may take to exit once either side has hung up.
const GRACE: Duration = Duration::from_secs(5);

/// Relays until either side hangs up. A request that the judge has not settled within `patience` goes to the user.
pub fn relay(mut command: Command, judge: Option<Box<dyn Judge>>, patience: Duration) -> anyhow::Result<()> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut agent = spawned.with_context(|| format!("cannot start the agent `{}`", command.get_program().display()))?;
    let (mut agent_input, agent_output) =
        agent.stdin.take().zip(agent.stdout.take()).context("the agent has no pipes")?;

    let (to_agent, outbox) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || outbox.iter().try_for_each(|line| agent_input.write_all(&line)));
    let proxy = Arc::new(Proxy::new(judge, patience, to_agent));
    let (hung_up, hang_ups) = mpsc::channel();
    thread::spawn({
        let (proxy, hung_up) = (Arc::clone(&proxy), hung_up.clone());
        move || {
            hung_up.send(for_each_line(io::stdin(), |line| {
                proxy.client_sent(line);
                Ok(())
            }))
        }
    });
    let agent_reader = thread::spawn({
        let proxy = Arc::clone(&proxy);
        move || hung_up.send(for_each_line(agent_output, |line| proxy.agent_sent(line)))
    });

    let ending = hang_ups.recv()?;
    proxy.client_left();
    let exit = finish(&mut agent, || agent_reader.is_finished());
    match ending {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        ending => ending.context("cannot relay a message").and(exit),
    }
}

/// Waits for the agent to exit and for its last words to be `relayed`, and kills it if it lingers.
fn finish(agent: &mut Child, relayed: impl Fn() -> bool) -> anyhow::Result<()> {
    let deadline = Instant::now() + GRACE;
    while Instant::now() < deadline && (agent.try_wait()?.is_none() || !relayed()) {
        thread::sleep(Duration::from_millis(5));
    }
    match agent.try_wait()? {
        Some(status) => ensure!(status.success(), "the agent ended with {status}"),
        None => agent.kill()?,
    }
    Ok(())
}

/// Each line keeps its line break.
fn for_each_line(source: impl Read, mut handle: impl FnMut(Vec<u8>) -> io::Result<()>) -> io::Result<()> {
    let mut source = BufReader::new(source);
    loop {
        let mut line = Vec::new();
        match source.by_ref().take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(()),
            MAX_MESSAGE_BYTES => return Err(io::Error::other(format!("it exceeds {} MiB", MAX_MESSAGE_BYTES >> 20))),
            _ => handle(line)?,
        }
    }
}
