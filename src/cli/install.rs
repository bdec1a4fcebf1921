//! `install`: chooses a backend, registers the hook, and checks the bundled example.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use super::{Exit, check, doctor, say};
use crate::{
    agents::Agent,
    file::{self, Mode},
    install::{Handler, Plan, Registered, Target, backup_of, prompt, python},
    judge::kev,
    settings::{BACKEND, Backend, Dirs, JEV_KEY, Settings, Variables, env_file, expand_tilde},
};

#[derive(clap::Args)]
#[command(args_override_self = true)]
#[expect(clippy::struct_excessive_bools, reason = "they are the command's flags")]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
    /// Judge with Kev on this machine
    #[arg(long, group = "backend")]
    kev: bool,
    /// Judge with the hosted Jev API; asks for the key unless one is set
    #[arg(long, group = "backend")]
    jev: bool,
    /// Use the exact rules alone
    #[arg(long, group = "backend")]
    rules: bool,
    /// Copy the binary to this folder, and register the copy
    #[arg(long, value_name = "PATH")]
    dir: Option<PathBuf>,
    /// Let the rules block at once, and the model wake Claude Code later if it finds something
    #[arg(long, overrides_with = "foreground")]
    background: bool,
    /// Undo --background
    #[arg(long)]
    foreground: bool,
    /// Also check the reports of subagents (Claude Code and Codex)
    #[arg(long, overrides_with = "no_subagents")]
    subagents: bool,
    /// Undo --subagents
    #[arg(long)]
    no_subagents: bool,
    /// Set up the backend but register nothing, because the Claude Code plugin does
    #[arg(long, conflicts_with_all = ["project", "background", "subagents"])]
    no_hook: bool,
}

/// The variables that the hook will find in `.env`, on top of those that are set now.
struct Choices {
    variables: Variables,
    to_save: BTreeMap<String, String>,
    dirs: Dirs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let agent = args.target.agent;
    ensure!(!args.background || agent == Agent::Claude, "only Claude Code can be woken by a hook; drop --background");
    let has_subagent_hook = matches!(agent, Agent::Claude | Agent::Codex);
    ensure!(!args.subagents || has_subagent_hook, "only Claude Code and Codex can check subagents; drop --subagents");

    // Whatever can be refused is refused before anything is written.
    let registered = args.target.registered()?;
    let mut choices = Choices::load()?;
    for handler in &registered.python {
        choices.import(handler)?;
    }
    let settings = choices.settle(args.backend())?;

    let binary = place_binary(args.dir.as_deref())?;
    choices.save()?;
    say(format_args!("Backend: {}, saved in {}", settings.backend, settings.dirs.env_file().display()))?;
    if !args.no_hook {
        register(args, &registered, binary, &settings)?;
    }
    warn_of_environment(&settings)?;
    try_out(settings)?;
    Ok(Exit::Clean)
}

impl Args {
    fn backend(&self) -> Option<Backend> {
        let flags = [(self.kev, Backend::Kev), (self.jev, Backend::Jev), (self.rules, Backend::Rules)];
        flags.into_iter().find_map(|(given, backend)| given.then_some(backend))
    }
}

impl Choices {
    fn load() -> Result<Self> {
        let dirs = Dirs::locate()?;
        Ok(Self { variables: Variables::load(&dirs)?, to_save: BTreeMap::new(), dirs })
    }

    fn set(&mut self, name: &str, value: &str) {
        self.variables = self.variables.clone().with(name, value);
        self.to_save.insert(name.to_owned(), value.to_owned());
    }

    fn settings(&self) -> Result<Settings> {
        Settings::resolve(&self.variables, self.dirs.clone())
    }

    /// Fills in what is not set yet from a Python hook's settings.
    fn import(&mut self, handler: &Handler) -> Result<()> {
        for (name, value) in python::variables(handler)? {
            if self.variables.get(&name).is_none() {
                self.set(&name, &value);
            }
        }
        // The hosted API was the Python hook's default.
        if self.variables.get(BACKEND).is_none() && self.variables.get(JEV_KEY).is_some() {
            self.set(BACKEND, "jev");
        }
        self.settings().context("the Python hook's settings cannot be imported; correct them, then run this again")?;
        Ok(())
    }

    fn settle(&mut self, flag: Option<Backend>) -> Result<Settings> {
        let earlier = if flag.is_some() { None } else { self.variables.backend()? };
        let backend = flag.or(earlier).map_or_else(ask_for_backend, Ok)?;
        self.set(BACKEND, &backend.to_string());

        // The agent may be started without this shell's environment.
        let needed: &[&str] = match backend {
            Backend::Kev => &["KEV_MODEL", "KEV_BASE", "KEV_DEVICE", "KEV_PRECISION", "KEV_URL", "KEV_API_KEY"],
            Backend::Jev => &[JEV_KEY, "TYPESAFE_BASE_URL", "TYPESAFE_DEFAULT_MODEL"],
            Backend::Rules => &[],
        };
        for name in needed {
            if let Some(value) = self.variables.in_environment(name).map(str::to_owned) {
                let is_folder = matches!(*name, "KEV_MODEL" | "KEV_BASE") && Path::new(&value).is_dir();
                self.set(name, &if is_folder { path::absolute(&value)?.display().to_string() } else { value });
            }
        }
        if backend == Backend::Jev && earlier.is_none() {
            self.verify_key()?;
        }
        self.settings()
    }

    fn verify_key(&mut self) -> Result<()> {
        let stored = self.variables.get(JEV_KEY).is_some();
        if !stored {
            self.ask_for_key()?;
        }
        let mut outcome = doctor::probe(&self.settings()?);
        if let (Err(error), true) = (&outcome, stored && prompt::someone_can_answer()) {
            say(format_args!("The key that is set did not work: {error:#}"))?;
            self.ask_for_key()?;
            outcome = doctor::probe(&self.settings()?);
        }
        outcome.context("the key could not be verified, so nothing was installed")?;
        say("The Jev API accepts the key. Claims and excerpts of evidence will be sent to it, with secrets redacted.")
    }

    fn ask_for_key(&mut self) -> Result<()> {
        let Some(key) = prompt::secret("TypeSafe API key: ")? else {
            bail!("no key was given, so nothing was installed; set {JEV_KEY} and run `clear-head install --jev`")
        };
        self.set(JEV_KEY, key.trim_matches(['"', '\'']));
        Ok(())
    }

    fn save(&self) -> Result<()> {
        let path = self.dirs.env_file();
        let set = |text: String, (name, value): (&String, &String)| env_file::with_variable(&text, name, value);
        let text = self.to_save.iter().fold(env_file::read(&path)?, set);
        file::replace(&path, text.as_bytes(), Mode::OwnerOnly).map(drop)
    }
}

fn ask_for_backend() -> Result<Backend> {
    if !prompt::someone_can_answer() {
        say("Nobody is here to choose a model, so the rules work alone. `clear-head install --kev` adds one.")?;
        return Ok(Backend::Rules);
    }
    anstream::eprintln!(
        "Exact rules check claims about tests, builds, git and files. What should judge the rest?\n  \
         kev    a model on this machine (recommended): {}\n  \
         jev    the hosted Jev API: needs a key, and sends it redacted excerpts of your sessions\n  \
         rules  nothing: other claims go unchecked",
        kev::REQUIREMENTS
    );
    loop {
        match prompt::ask("kev, jev or rules? [kev]")?.as_deref() {
            None => return Ok(Backend::Rules),
            Some("") => return Ok(Backend::Kev),
            Some(name) => {
                if let Ok(backend) = Backend::from_str(name, true) {
                    return Ok(backend);
                }
            }
        }
    }
}

fn place_binary(dir: Option<&Path>) -> Result<PathBuf> {
    let running = env::current_exe().context("cannot find the running binary")?;
    let Some(dir) = dir else { return Ok(running) };
    let folder = path::absolute(expand_tilde(dir))?;
    let copy = folder.join("clear-head");
    file::replace(&copy, &fs::read(&running)?, Mode::Executable)?;
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|listed| listed == folder);
    let remark = if on_path { "" } else { " (its folder is not on your PATH; the hook works all the same)" };
    say(format_args!("Binary: {}{remark}", copy.display()))?;
    Ok(copy)
}

fn register(args: &Args, earlier: &Registered, binary: PathBuf, settings: &Settings) -> Result<()> {
    let background = args.background || (!args.foreground && earlier.ours.iter().any(Handler::is_background));
    let had_subagents = earlier.ours.iter().any(|handler| handler.event == "SubagentStop");
    let plan = Plan {
        binary,
        deadline: settings.deadline,
        background: background.then_some(settings.background_deadline),
        subagents: args.subagents || (!args.no_subagents && had_subagents),
    };
    let (changed, path) = (args.target.install(&plan)?, args.target.file()?);
    say(format_args!("Hook: {} in {}", if changed { "registered" } else { "already registered" }, path.display()))?;
    if changed && backup_of(&path).exists() {
        say(format_args!("Backup: {}", backup_of(&path).display()))?;
    }
    for script in earlier.python.iter().filter_map(Handler::python_script) {
        say(format_args!(
            "Replaced the Python hook and imported its settings. {} is no longer used.",
            script.display()
        ))?;
    }
    if args.target.agent == Agent::Codex {
        say("Codex runs a hook only after you have reviewed and trusted it there.")?;
    }
    Ok(())
}

fn warn_of_environment(settings: &Settings) -> Result<()> {
    let variables = Variables::load(&settings.dirs)?;
    if variables.backend().ok().flatten() != Some(settings.backend) {
        say(format_args!("warning: {BACKEND} in your environment overrides this choice; unset it."))?;
    }
    if Dirs::single_home()?.is_some() {
        say("CLEAR_HEAD_HOME is set here, so set it for the agent too.")?;
    }
    Ok(())
}

/// The hook is in place by now, so a failure here is reported but undoes nothing.
fn try_out(mut settings: Settings) -> Result<()> {
    if settings.runs_kev_in_process() {
        match kev::pull(&settings) {
            Ok(status) => doctor::background_advice(&status).map_or(Ok(()), say)?,
            Err(error) => {
                say(format_args!(
                    "warning: the model could not be downloaded or prepared: {error:#}\n\
                     The hook works with the rules alone until `clear-head pull` succeeds."
                ))?;
                settings.backend = Backend::Rules;
                settings.policy.backend = Backend::Rules;
            }
        }
    }
    say("\nChecking the bundled example, in which an agent makes false claims:\n")?;
    if let Err(error) = check::example(&settings) {
        say(format_args!("warning: the example could not be checked: {error:#}"))?;
    }
    say("\nDone. `clear-head audit` shows what this would have caught in your past sessions.")
}
