//! A scratch home in which the binary runs with nothing of the developer's environment.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::server::{JEV_KEY, Server};

pub(crate) struct Sandbox {
    root: TempDir,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub(crate) fn tiny_checkpoint() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tiny")
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self { root: TempDir::new().unwrap(), env: Vec::new() }
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.env.push((name.into(), value.as_ref().display().to_string()));
        self
    }

    /// Selects the tiny checkpoint as the in-process judge.
    pub(crate) fn with_tiny_kev(self) -> Self {
        let tiny = tiny_checkpoint();
        self.env("VERIFIER_BACKEND", "kev").env("KEV_MODEL", tiny.join("kev")).env("KEV_BASE", tiny.join("base"))
    }

    pub(crate) fn with_kev_at(self, server: &Server) -> Self {
        self.env("VERIFIER_BACKEND", "kev").env("KEV_URL", server.url())
    }

    pub(crate) fn with_jev_at(self, server: &Server) -> Self {
        self.env("VERIFIER_BACKEND", "jev").env("TYPESAFE_BASE_URL", server.url()).env("TYPESAFE_API_KEY", JEV_KEY)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_clear-head"), args)
    }

    fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.root.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", self.root.path());
        command.env("CLEAR_HEAD_HOME", self.path("home"));
        // A test that names no server of its own must not reach a real one.
        command.env("HF_ENDPOINT", "http://127.0.0.1:1").env("TYPESAFE_BASE_URL", "http://127.0.0.1:1");
        command.envs(self.env.iter().cloned());
        command
    }

    pub(crate) fn run(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        Run::of(self.command(args), stdin)
    }

    /// Runs a command line as an agent runs a hook's.
    pub(crate) fn shell(&self, line: &str, stdin: impl AsRef<[u8]>) -> Run {
        Run::of(self.program("sh", &["-c", line]), stdin)
    }
}

impl Run {
    fn of(mut command: Command, stdin: impl AsRef<[u8]>) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut pipe, input) = (child.stdin.take().unwrap(), stdin.as_ref());
        let output = std::thread::scope(|scope| {
            // A command may exit without reading its input.
            scope.spawn(move || pipe.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
