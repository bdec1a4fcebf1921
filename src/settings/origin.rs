//! The address of a System One server.

use std::{fmt, net::IpAddr};

use ureq::http::Uri;

/// A scheme, a host and perhaps a gateway's path. It holds no credentials, so it may be shown and logged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    base: String,
    loopback: bool,
}

impl Origin {
    /// Also takes the endpoint's full address, which is what people often paste.
    pub fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.parse().ok()?;
        let (scheme, authority) = (uri.scheme_str()?, uri.authority()?);
        let host = authority.host().trim_matches(['[', ']']);
        if !matches!(scheme, "http" | "https") || host.is_empty() || text.contains(['@', '?', '#']) {
            return None;
        }
        let path = uri.path().trim_end_matches('/').trim_end_matches("/systemone").trim_end_matches("/v1");
        let loopback = host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        Some(Self { base: format!("{scheme}://{authority}{path}"), loopback })
    }

    pub fn loopback(port: u16) -> Self {
        Self { base: format!("http://127.0.0.1:{port}"), loopback: true }
    }

    pub fn is_loopback(&self) -> bool {
        self.loopback
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)
    }
}
