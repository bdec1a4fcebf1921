//! Settings, resolved once at the edge and passed down.

mod dirs;
pub mod env_file;
mod origin;
mod variables;

use std::{fmt, time::Duration};

use anyhow::Result;
use clap::ValueEnum;
use clear_head_models::{DeviceChoice, Precision, hub::Hub};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

pub use self::{
    dirs::{Dirs, expand_tilde},
    origin::Origin,
    variables::Variables,
};
use crate::verify::Policy;

pub const BACKEND: &str = "VERIFIER_BACKEND";
pub const JEV_KEY: &str = "TYPESAFE_API_KEY";

const JEV_ORIGIN: &str = "https://api.typesafe.ai";
const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);
/// Nobody waits for a background check, so it gets at least this long.
const LEAST_BACKGROUND_DEADLINE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Kev,
    Jev,
    Rules,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Kev => "kev",
            Self::Jev => "jev",
            Self::Rules => "rules",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub backend: Backend,
    pub deadline: Duration,
    pub background_deadline: Duration,
    pub policy: Policy,
    pub kev: KevSettings,
    pub jev: JevSettings,
    pub dirs: Dirs,
}

#[derive(Clone, Debug)]
pub struct KevSettings {
    /// A hub id with optional `@revision`, or a folder.
    pub model: Option<String>,
    pub base: Option<String>,
    pub device: DeviceChoice,
    /// `None` means int8, or bf16 if that fails the self-test.
    pub precision: Option<Precision>,
    /// A fault in the `HF_*` variables, which other tools share, matters only to the in-process model.
    pub hub: Result<Hub, String>,
    pub cache_verdicts: bool,
    /// A System One server that stands in for the in-process model.
    pub url: Option<Origin>,
    pub api_key: Option<SecretString>,
}

#[derive(Clone, Debug)]
pub struct JevSettings {
    pub url: Origin,
    pub api_key: Option<SecretString>,
    pub model: String,
}

impl Settings {
    pub fn load() -> Result<Self> {
        let dirs = Dirs::locate()?;
        Self::resolve(&Variables::load(&dirs)?, dirs)
    }

    /// The settings as they would be if `backend` were the one chosen.
    pub fn load_for(backend: Backend) -> Result<Self> {
        let dirs = Dirs::locate()?;
        Self::resolve(&Variables::load(&dirs)?.with(BACKEND, &backend.to_string()), dirs)
    }

    pub fn resolve(variables: &Variables, dirs: Dirs) -> Result<Self> {
        let backend = variables.backend()?.unwrap_or(Backend::Rules);
        let deadline = variables.seconds("CLEAR_HEAD_DEADLINE")?.unwrap_or(DEFAULT_DEADLINE);
        Ok(Self {
            backend,
            deadline,
            background_deadline: deadline.max(LEAST_BACKGROUND_DEADLINE),
            policy: policy(variables, backend)?,
            kev: KevSettings::resolve(variables)?,
            jev: JevSettings::resolve(variables)?,
            dirs,
        })
    }

    /// Whether the model runs inside this process, from weights on this machine.
    pub fn runs_kev_in_process(&self) -> bool {
        self.backend == Backend::Kev && self.kev.url.is_none()
    }
}

impl KevSettings {
    fn resolve(variables: &Variables) -> Result<Self> {
        let local_server = variables.parse("KEV_PORT", "a port number", |port| port.parse().ok().map(Origin::loopback));
        let precision = variables.parse("KEV_PRECISION", "auto, int8, bf16 or f32", |name| {
            if name.eq_ignore_ascii_case("auto") { Some(None) } else { name.to_lowercase().parse().ok().map(Some) }
        });
        let device = variables.parse("KEV_DEVICE", "auto, cpu, cuda or metal", |name| name.parse().ok());
        Ok(Self {
            model: variables.location("KEV_MODEL"),
            base: variables.location("KEV_BASE"),
            device: device?.unwrap_or(DeviceChoice::Auto),
            precision: precision?.flatten(),
            hub: Hub::from_variables(|name| variables.get(name).map(str::to_owned)).map_err(|error| error.to_string()),
            cache_verdicts: variables.switch("KEV_CACHE").unwrap_or(true),
            url: variables.origin("KEV_URL")?.or(local_server?),
            api_key: variables.key("KEV_API_KEY")?,
        })
    }
}

impl JevSettings {
    fn resolve(variables: &Variables) -> Result<Self> {
        let hosted = || Origin::parse(JEV_ORIGIN).expect("the hosted API's address is valid");
        Ok(Self {
            url: variables.origin("TYPESAFE_BASE_URL")?.unwrap_or_else(hosted),
            api_key: variables.key(JEV_KEY)?,
            model: variables.get("TYPESAFE_DEFAULT_MODEL").unwrap_or("jev-latest").to_owned(),
        })
    }
}

fn policy(variables: &Variables, backend: Backend) -> Result<Policy> {
    let mut policy = Policy::new(backend);
    let (firm, fact) = if backend == Backend::Kev { ("KEV_FIRM", "KEV_FACT") } else { ("JEV_FIRM", "JEV_FACT") };
    for (name, threshold) in [
        ("JEV_CONTRA", &mut policy.contradicted),
        ("JEV_CONTRA", &mut policy.corroborated),
        ("JEV_THRESH", &mut policy.insufficient),
        ("JEV_MUTABLE", &mut policy.live),
        ("JEV_EVIDENCE_FLOOR", &mut policy.evidence_floor),
        (firm, &mut policy.firm),
        (fact, &mut policy.fact),
    ] {
        *threshold = variables.threshold(name)?.unwrap_or(*threshold);
    }
    for (name, turns) in
        [("JEV_STALE_TURNS", &mut policy.stale_turns), ("JEV_MAX_TURNS_BACK", &mut policy.max_turns_back)]
    {
        *turns = variables.parse(name, "a whole number of turns", |count| count.parse().ok())?.unwrap_or(*turns);
    }
    Ok(policy)
}

/// The two settings that the hook obeys even when the others are broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches {
    /// `JEV_HOOK`
    pub enabled: bool,
    /// `JEV_FAIL_CLOSED`
    pub fail_closed: bool,
}

impl Switches {
    pub fn load() -> Self {
        let variables = Variables::load_readable(Dirs::locate().ok().as_ref());
        Self {
            enabled: variables.switch("JEV_HOOK").unwrap_or(true),
            fail_closed: variables.switch("JEV_FAIL_CLOSED").unwrap_or(false),
        }
    }
}
