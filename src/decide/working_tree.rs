//! Everything in a git repository that is not yet committed, as one diff.

use std::{
    fmt::Write as _,
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};

/// Users' settings must not colour, convert or hide what the judge reads.
const DIFF: [&str; 8] = [
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=diff",
    "--ignore-submodules=none",
];

#[derive(Debug, Default)]
pub struct Changes {
    pub diff: String,
    /// Binary files and nested repositories. The diff names them, but lacks their content.
    pub unread: Vec<String>,
}

struct Repository {
    root: PathBuf,
    /// The most bytes that the diff may have.
    limit: u64,
}

/// The changes in the repository around the current folder: edited, staged and untracked, but not ignored.
pub fn uncommitted(limit: u64) -> anyhow::Result<Changes> {
    let root = Repository { root: ".".into(), limit }.git(&["rev-parse", "--show-toplevel"])?;
    let repository = Repository { root: root.trim_end_matches(['\r', '\n']).into(), limit };
    let mut changes = repository.tracked()?;
    for name in repository.git(&["ls-files", "--others", "--exclude-standard", "-z"])?.split_terminator('\0') {
        repository.add_untracked(name, &mut changes).with_context(|| format!("cannot read the untracked {name}"))?;
        repository.check_size(changes.diff.len())?;
    }
    Ok(changes)
}

impl Repository {
    fn tracked(&self) -> anyhow::Result<Changes> {
        let base = self.base()?;
        let diff = |options: &[&str], paths: &[&str]| self.git(&[&DIFF, options, &[&base, "--"], paths].concat());
        let counts = ["--numstat", "--no-renames", "-z"];
        let (edited, staged) = (diff(&counts, &[])?, diff(&[&counts[..], &["--cached"]].concat(), &[])?);
        let edited: indexmap::IndexMap<_, _> = numstat(&edited).collect();
        // Staged and then undone in the working tree: the next commit would still hold it.
        let only_staged: Vec<_> = numstat(&staged).filter(|(name, _)| !edited.contains_key(name)).collect();

        let mut changes = Changes { diff: diff(&[], &[])?, unread: Vec::new() };
        if !only_staged.is_empty() {
            changes.diff += &diff(&["--cached"], &only_staged.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
        }
        let binary = edited.into_iter().chain(only_staged).filter(|(_, binary)| *binary);
        changes.unread.extend(binary.map(|(name, _)| name.to_owned()));
        Ok(changes)
    }

    /// `HEAD`, or the empty tree before the first commit.
    fn base(&self) -> anyhow::Result<String> {
        let head = self.git(&["rev-parse", "--revs-only", "HEAD"])?;
        let base = if head.is_empty() { self.git(&["hash-object", "-t", "tree", "--stdin"])? } else { head };
        Ok(base.trim().to_owned())
    }

    fn add_untracked(&self, name: &str, changes: &mut Changes) -> anyhow::Result<()> {
        writeln!(changes.diff, "diff --git a/{name} b/{name}\nnew file\n--- /dev/null\n+++ b/{name}")?;
        if let Some(text) = self.text_of(&self.root.join(name))? {
            for line in text.lines() {
                writeln!(changes.diff, "+{line}")?;
            }
        } else {
            changes.diff += "Its content is not text.\n";
            changes.unread.push(name.to_owned());
        }
        Ok(())
    }

    fn text_of(&self, path: &Path) -> anyhow::Result<Option<String>> {
        let kind = path.symlink_metadata()?.file_type();
        // As git does: a link stands for its target's name, and the target may lie outside the repository.
        if kind.is_symlink() {
            return Ok(Some(path.read_link()?.display().to_string()));
        }
        if !kind.is_file() {
            return Ok(None);
        }
        let bytes = self.read(fs::File::open(path)?)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        // Git's own test: a NUL near the start.
        Ok((!text.bytes().take(8000).any(|byte| byte == 0)).then(|| text.into_owned()))
    }

    fn git(&self, args: &[&str]) -> anyhow::Result<String> {
        let mut complaints = tempfile::tempfile()?;
        let mut git = Command::new("git");
        git.args(["--literal-pathspecs", "--no-optional-locks", "-c", "core.quotePath=false"]).args(args);
        git.current_dir(&self.root).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let mut child = git.spawn().context("cannot run git; install it, or use --file or a pipe")?;
        let output = self.read(child.stdout.take().context("git has no output")?)?;
        let status = child.wait()?;
        self.check_size(output.len())?;
        std::io::Seek::rewind(&mut complaints)?;
        ensure!(
            status.success(),
            "`git {}` failed: {}",
            args[0],
            String::from_utf8_lossy(&self.read(complaints)?).trim()
        );
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Reads enough to tell that the limit is passed, even where two bytes make one character.
    fn read(&self, source: impl Read) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take(2 * self.limit + 4).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn check_size(&self, bytes: usize) -> anyhow::Result<()> {
        let mebibytes = self.limit >> 20;
        ensure!(
            bytes as u64 <= self.limit,
            "the changes exceed {mebibytes} MiB; commit or ignore some, or pipe in `git diff HEAD -- PATH`"
        );
        Ok(())
    }
}

/// Each name in `git diff --numstat -z`, and whether git takes the file for binary.
fn numstat(output: &str) -> impl Iterator<Item = (&str, bool)> {
    output.split_terminator('\0').filter_map(|row| Some((row.splitn(3, '\t').nth(2)?, row.starts_with('-'))))
}
