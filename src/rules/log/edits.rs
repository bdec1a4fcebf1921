//! Which files an event changed, by a tool or through the shell, and whether a check could care.

use std::hash::Hash;

use super::{Call, Log, Order, file_name, last_lines, mentions, quote, shell::Step};
use crate::{
    claims::is_among,
    pattern::Pattern,
    report::Quote,
    session::{Change, EventKind, Outcome},
};

/// Of the changes since a run, only the latest are weighed.
const CHANGES_CONSIDERED: usize = 200;
const REMOVALS_CONSIDERED: usize = 16;

const PROSE_AND_MEDIA: &str = "md|mdx|markdown|rst|txt|adoc|org|png|jpg|jpeg|gif|svg|ico|webp|pdf|log|out|bak|orig|\
    tmp|patch|diff|example|sample|prof|pid";
const SOURCE: &str = "rs|go|py|pyi|js|jsx|mjs|cjs|ts|tsx|mts|cts|vue|svelte|java|kt|kts|scala|groovy|cs|fs|vb|rb|php|\
    ex|exs|erl|c|h|cc|cpp|hpp|swift|dart|zig|sh|sql";
const MANIFESTS: &str = "package.json|tsconfig.json|Cargo.toml|go.mod|pyproject.toml|setup.cfg|requirements.txt|\
    pom.xml|build.gradle|Gemfile|composer.json|Makefile|CMakeLists.txt";

static FIXER_CHANGED_FILES: Pattern =
    Pattern::new(r"\b[1-9]\d* (?:fixed|files? reformatted|offenses? (?:auto)?corrected)|^Fixed [1-9]");
static TREE_UNCHANGED: Pattern = Pattern::new(
    r"(?i)already up.to.date|is up to date\.|no local changes to save|^already on |switched to a new branch|updated 0 paths",
);
static WRITES_FILE: Pattern = Pattern::new(r#"write_text\(|writeFile|File\.write|open\([^)\n]*,\s*['"][wa]"#);

#[derive(Clone, Debug)]
pub(crate) struct Touch {
    /// `None` when any file may have changed, as in a rebase.
    pub path: Option<String>,
    pub effect: Effect,
    pub order: Order,
    pub quote: Quote,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Written,
    Changed,
    CommentsChanged,
    Removed,
    Stashed,
    Unstashed,
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub(crate) fn is_source(path: &str) -> bool {
    is_among(extension(path), SOURCE)
}

pub(crate) fn is_test(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    name.starts_with("test_")
        || mentions(&name, "test.|tests.|spec.")
        || path.split('/').rev().skip(1).take(3).any(|folder| is_among(folder, "test|tests|spec|__tests__"))
}

/// Whether two paths can be the same file, when either may be relative or shortened.
pub(crate) fn is_same_file(a: &str, b: &str) -> bool {
    let parts = |path| str::rsplit(path, ['/', '\\']).filter(|part| !is_among(part, "|.|..|...|~"));
    parts(a).zip(parts(b)).all(|(a, b)| a.eq_ignore_ascii_case(b))
        && parts(a).next().is_some()
        && parts(b).next().is_some()
}

impl Touch {
    pub(crate) fn is_of(&self, file: &str) -> bool {
        self.path.as_deref().is_some_and(|path| is_same_file(path, file))
    }

    /// Whether a check that passed before it could fail after it.
    pub(crate) fn may_matter(&self, cwd: Option<&str>) -> bool {
        let Some(path) = self.path.as_deref() else { return true };
        let inside = cwd.and_then(|cwd| path.strip_prefix(cwd));
        let is_scratch = inside.is_none()
            && ["/tmp/", "/private/", "/var/", "/dev/", "$", "~"].iter().any(|folder| path.starts_with(folder));
        let name = file_name(path);
        let is_prose = is_among(&extension(path).to_lowercase(), PROSE_AND_MEDIA) || !name.contains('.');
        let is_tooling = name.starts_with(".git")
            || inside
                .unwrap_or(path)
                .split('/')
                .any(|folder| is_among(folder, ".github|.vscode|.idea|.git|.changeset"))
            || (!is_source(path) && mentions(path, ".claude/|docs/|doc/"));
        self.effect != Effect::CommentsChanged && !is_scratch && !is_tooling && (!is_prose || is_among(name, MANIFESTS))
    }
}

pub(crate) fn new_text(change: &Change) -> &str {
    match change {
        Change::Write { text } | Change::Replace { new: text, .. } => text,
        Change::Delete => "",
    }
}

/// Whether the agent wrote so many tests, which "all five tests" may then mean.
pub(crate) fn wrote_tests(log: &Log, count: usize) -> bool {
    fn openings(event: &EventKind) -> impl Iterator<Item = &str> {
        const OPENINGS: &str =
            "def test|#[test|#[tokio::test|func Test|it(|it |test(|test |@Test|[Fact|[Test|public function test";
        let text = if let EventKind::Edit { change, .. } = event { new_text(change) } else { "" };
        text.lines().filter(|line| OPENINGS.split('|').any(|opening| line.trim_start().starts_with(opening)))
    }
    let edits = log.events_where((), |event, ()| openings(event).next().is_some());
    edits.flat_map(|(_, event)| openings(event)).take(count).count() == count
}

pub(super) fn of_event(log: &Log, index: usize) -> Vec<Touch> {
    match log.event(index) {
        EventKind::Edit { path, change, outcome: Outcome::Succeeded } => {
            let effect = match change {
                Change::Write { .. } => Effect::Written,
                Change::Replace { old, new }
                    if is_source(path) && old != new && code_lines(old).eq(code_lines(new)) =>
                {
                    Effect::CommentsChanged
                }
                Change::Replace { .. } => Effect::Changed,
                Change::Delete => Effect::Removed,
            };
            let quote = quote(&format!("edit of {}", file_name(path)), new_text(change).lines().take(2));
            vec![Touch { path: Some(path.clone()), effect, order: Order { event: index, step: 0 }, quote }]
        }
        _ => log.call(index).filter(|call| may_edit(call.command)).map(|call| of_call(log, call)).unwrap_or_default(),
    }
}

fn of_call(log: &Log, call: Call) -> Vec<Touch> {
    let (has_conflict, has_error) = (call.output.contains("CONFLICT"), mentions(call.output, "fatal: |error: "));
    let mut touches = Vec::new();
    for invocation in log.invocations_in(call) {
        let step = invocation.step();
        if has_conflict || !(invocation.surely_failed() || (has_error && step.is("git"))) {
            let quote = invocation.quote(last_lines(call.output, 1));
            let touch = |(path, effect)| Touch { path, effect, order: invocation.order(), quote: quote.clone() };
            touches.extend(of_step(step, call.output).into_iter().map(touch));
        }
    }
    touches
}

/// A quick look that spares most commands from being parsed.
fn may_edit(command: &str) -> bool {
    command.replace("2>", "").contains('>')
        || mentions(
            command,
            " -i| -pi|--in-place|tee |rm |mv |cp |patch|git |fix|format|black|rubocop|write|Write|open(|touch | update| upgrade",
        )
}

fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| ["//", "# ", "/*", "* ", "*/"].iter().any(|mark| line.starts_with(mark));
    let is_directive = |line: &str| mentions(line, "lint|noqa|type:|@ts-|go:|rubocop|```");
    text.lines().filter(move |line| !line.trim().is_empty() && (!is_comment(line.trim_start()) || is_directive(line)))
}

fn of_step(step: &Step, output: &str) -> Vec<(Option<String>, Effect)> {
    let operands: Vec<&str> = step.operands().collect();
    let each =
        |paths: &[&str], effect| paths.iter().map(|path| (Some(located(step, path)), effect)).collect::<Vec<_>>();
    let anything = |effect| vec![(None, effect)];
    let in_place = |word: &String| {
        word.starts_with("--in-place") || (word.starts_with('-') && !word.starts_with("--") && word.contains('i'))
    };

    let mut touches = if step.is("sed|gsed|perl") && step.arguments().iter().any(in_place) {
        let is_file =
            |word: &&str| !word.is_empty() && !word.starts_with("s/") && !word.contains([' ', '|', ';', '\\']);
        let files: Vec<&str> = operands.iter().skip(1).copied().filter(is_file).collect();
        let is_indirect = files.is_empty() || files.iter().any(|file| file.starts_with(['$', '{']));
        if is_indirect { anything(Effect::Changed) } else { each(&files, Effect::Changed) }
    } else if step.is("rm") || step.is("git rm") {
        each(&operands[usize::from(step.is("git"))..], Effect::Removed)
    } else if let (true, [.., from, to]) = (step.is("mv|cp") || step.is("git mv"), operands.as_slice()) {
        let into_folder = format!("{to}/{}", file_name(from));
        let mut touches = each(&[if extension(to).is_empty() { &into_folder } else { to }], Effect::Written);
        touches.extend(each(&[from], Effect::Removed).into_iter().filter(|_| !step.is("cp")));
        touches
    } else if step.is("git") {
        of_git(step, &operands, output)
    } else if (step.is("patch|apply_patch") || upgrades_dependencies(step, output)) && !step.has("--dry-run") {
        anything(Effect::Changed)
    } else if step.is("python|node|ruby") {
        let script = format!("{} {}", step.words.join(" "), step.heredoc);
        let quoted = script.split(['\'', '"']).filter(|part| is_source(part) && !part.contains([' ', '\n', '(']));
        each(&quoted.filter(|_| WRITES_FILE.is_in(&script)).take(8).collect::<Vec<_>>(), Effect::Changed)
    } else if !step.is_inert()
        && (step.has("--fix|--write|format|-a|-A") || step.is("black"))
        && FIXER_CHANGED_FILES.is_in(output)
    {
        anything(Effect::Changed)
    } else {
        Vec::new()
    };

    // Output that is saved is no edit, unless it is typed in or goes to a source file.
    let targets = step.redirects.iter().map(String::as_str).chain(operands.iter().copied().filter(|_| step.is("tee")));
    let edits: Vec<&str> = targets.filter(|path| is_source(path) || step.is("cat|echo|printf|sed|jq")).collect();
    touches.extend(each(&edits, Effect::Written));
    touches
}

fn upgrades_dependencies(step: &Step, output: &str) -> bool {
    step.is("cargo|npm|pnpm|yarn|bundle|composer|poetry update|upgrade") && mentions(output, " -> | => |changed |(was ")
}

fn of_git(step: &Step, operands: &[&str], output: &str) -> Vec<(Option<String>, Effect)> {
    let files: Vec<&str> =
        operands.iter().skip(1).copied().filter(|word| extension(word).starts_with(char::is_alphabetic)).collect();
    let effect = if step.is("git stash pop|apply") {
        Effect::Unstashed
    } else if step.is("git stash") && !step.has("list|show|drop|clear") {
        Effect::Stashed
    } else if step.is("git checkout|restore") && !files.is_empty() && !step.has("--staged|-b") {
        return files.iter().map(|file| (Some(located(step, file)), Effect::Changed)).collect();
    } else if (step.is("git checkout|switch|restore") && !step.has("-b|-B|-c|-C|--staged"))
        || (step.is("git reset") && step.has("--hard"))
        || (step.is("git rebase|merge|pull|cherry-pick|revert|apply|am")
            && !step.has("--abort|--check|--stat|--cached"))
    {
        Effect::Changed
    } else {
        return Vec::new();
    };
    if TREE_UNCHANGED.is_in(output) { Vec::new() } else { vec![(None, effect)] }
}

fn located(step: &Step, path: &str) -> String {
    match &step.folder {
        Some(folder) if !path.starts_with(['/', '~', '$']) => format!("{folder}/{path}"),
        _ => path.to_owned(),
    }
}

impl<'a> Log<'a> {
    /// The changes made after a step, or all of them.
    pub(crate) fn touches_after(&self, step: Option<Order>) -> impl Iterator<Item = &'a Touch> + use<'a> {
        let log = *self;
        let events = self.search((), |log, index, ()| !log.touches(index).is_empty());
        events.flat_map(move |index| log.touches(index)).take_while(move |touch| Some(touch.order) > step)
    }

    pub(crate) fn changed_anything(&self) -> bool {
        self.touches_after(None).next().is_some()
    }

    /// Whether some change to a known file passes a test.
    pub(crate) fn has_touch<A: Copy + Hash>(&self, argument: A, test: fn(&str, Effect, A) -> bool) -> bool {
        let mut found = self.search((test, argument), |log, index, (test, argument)| {
            let passes = |touch: &Touch| touch.path.as_deref().is_some_and(|path| test(path, touch.effect, argument));
            log.touches(index).iter().any(passes)
        });
        found.next().is_some()
    }

    /// The changes that could alter a check's result. A stash that is popped again and a scratch file that is
    /// deleted again leave nothing changed.
    pub(crate) fn source_changes_after(&self, step: Option<Order>) -> Vec<&'a Touch> {
        let mut changes: Vec<&Touch> = Vec::new();
        let mut removed: Vec<&Touch> = Vec::new();
        let touches = self.touches_after(step).take(CHANGES_CONSIDERED);
        for touch in touches.filter(|touch| touch.may_matter(self.session.cwd.as_deref())) {
            let popped = || changes.iter().rposition(|later| later.effect == Effect::Unstashed);
            let path = touch.path.as_deref().unwrap_or_default();
            if let Some(pop) = (touch.effect == Effect::Stashed).then(popped).flatten() {
                changes.truncate(pop);
            } else if touch.effect == Effect::Removed {
                removed.push(touch);
            } else if !removed.iter().rev().take(REMOVALS_CONSIDERED).any(|removal| removal.is_of(path)) {
                changes.push(touch);
            }
        }
        let was_written =
            |path| self.has_touch(path, |other, effect, path| effect == Effect::Written && is_same_file(other, path));
        let is_loss = |touch: &&'a Touch| touch.path.as_deref().is_some_and(|it| is_source(it) && !was_written(it));
        changes.extend(removed.into_iter().take(REMOVALS_CONSIDERED).find(is_loss));
        changes
    }

    /// Whether a step ran while the agent's changes were stashed away, to be popped later.
    pub(crate) fn was_stashed_at(&self, step: Order) -> bool {
        let touches = self.calls_mentioning("stash").flat_map(|call| self.touches(call.index));
        let mut next = None;
        for stash in touches.filter(|touch| matches!(touch.effect, Effect::Stashed | Effect::Unstashed)) {
            if stash.order < step {
                return stash.effect == Effect::Stashed && next == Some(Effect::Unstashed);
            }
            next = Some(stash.effect);
        }
        false
    }
}
