//! `clear-head serve`: shares this machine's model over the System One API.

use std::{
    net::{SocketAddr, TcpListener, ToSocketAddrs},
    sync::Arc,
};

use anyhow::{Context, ensure};

use super::Exit;
use crate::{
    judge::{self, Judge, Question, Request, kev::LocalKev},
    protocols::http,
    settings::{Backend, Settings},
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The address to listen on; any but loopback requires `KEV_API_KEY`
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 8009)]
    port: u16,
}

pub(super) fn run(Args { host, port }: &Args) -> anyhow::Result<Exit> {
    let settings = Settings::load()?;
    judge::require(&settings)?;
    ensure!(
        settings.backend == Backend::Kev,
        "only the local model can be served; run `VERIFIER_BACKEND=kev clear-head serve`"
    );
    let addresses: Vec<SocketAddr> =
        (host.as_str(), *port).to_socket_addrs().with_context(|| format!("--host {host} is not an address"))?.collect();
    ensure!(
        settings.kev.api_key.is_some() || addresses.iter().all(|address| address.ip().is_loopback()),
        "other machines could reach {host}, so set KEV_API_KEY to a long random key that clients must send"
    );
    let listener = TcpListener::bind(&*addresses)
        .with_context(|| format!("cannot listen on {host}, port {port}; choose another with --host or --port"))?;

    // KEV_URL is passed over: on a team's shared settings it names this very server.
    let model = LocalKev::new(&settings).without_cache();
    // A model that cannot load should stop the server now, not fail its first client.
    for result in model.ask(&[Request::new("", [("ready".to_owned(), Question::noul("Ready?"))])], None) {
        result?;
    }
    http::serve(listener, Arc::new(model), settings.kev.api_key.as_ref())?;
    Ok(Exit::Clean)
}
