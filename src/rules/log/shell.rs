//! A shell command line as the programs it runs, and what its exit status says about each.

use std::cell::RefCell;

use tree_sitter::{Node, Parser};

use super::wrappers;
use crate::claims::is_among;

/// Later steps of a longer script are not read.
const MAX_STEPS: usize = 200;
const MAX_DEPTH: usize = 250;

/// One program's part in a command line.
#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    /// The program, without its folder and its wrappers, then its arguments.
    pub words: Vec<String>,
    /// Where an earlier `cd` left it.
    pub folder: Option<String>,
    /// Files that its output goes to.
    pub redirects: Vec<String>,
    /// Text that it is given inline.
    pub heredoc: String,
    pub link: Link,
    /// The first step of the bracketed group that this one closes.
    group_start: Option<usize>,
    pipefail: bool,
    errexit: bool,
}

/// What joins a step to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Link {
    #[default]
    Then,
    And,
    Or,
    Pipe,
    Background,
}

impl Step {
    pub(crate) fn of(words: Vec<String>) -> Self {
        Self { words, ..Self::default() }
    }

    pub(crate) fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub(crate) fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments().iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    /// Whether it starts with these words, each a `|`-separated choice: `git push`, `gh pr create|edit`.
    pub(crate) fn is(&self, command: &str) -> bool {
        let mut words = self.words.iter();
        command.split(' ').all(|choices| words.next().is_some_and(|word| is_among(word, choices)))
    }

    /// Whether an argument is one of `choices`, with or without `=value`.
    pub(crate) fn has(&self, choices: &str) -> bool {
        self.arguments().iter().any(|word| is_among(word.split('=').next().unwrap_or(word), choices))
    }

    /// It reads, prints or arranges things, and runs none of the project's code.
    pub(crate) fn is_inert(&self) -> bool {
        is_inert(self.program())
    }

    /// It is neither inert nor git.
    pub(crate) fn may_run_code(&self) -> bool {
        !self.is_inert() && !self.is("git")
    }
}

/// Whether the whole command fails when this step does.
pub(crate) fn decides_status(steps: &[Step], index: usize) -> bool {
    let mut in_pipeline = true;
    for (at, step) in steps.iter().enumerate().skip(index) {
        in_pipeline |= step.group_start.is_some_and(|start| start <= index);
        let next = steps.get(at + 1);
        match step.link {
            Link::Background => return false,
            _ if next.is_none() => {}
            Link::Pipe if in_pipeline && !step.pipefail => return false,
            Link::Pipe => {}
            Link::And => in_pipeline = false,
            Link::Or => return next.is_some_and(|next| next.is("exit|false") && !next.has("0")),
            Link::Then => return step.errexit && at == index || next.is_some_and(|next| next.is("exit $?")),
        }
    }
    true
}

/// The steps that a step's output is piped through.
pub(crate) fn downstream(steps: &[Step], index: usize) -> &[Step] {
    let piped = steps[index..].iter().take_while(|step| step.link == Link::Pipe).count();
    &steps[index + 1..(index + 1 + piped).min(steps.len())]
}

pub(crate) fn parse(command: &str) -> Vec<Step> {
    let mut reader = Reader::default();
    reader.read(command, 0);
    reader.steps
}

#[derive(Default)]
struct Reader {
    steps: Vec<Step>,
    folder: Option<String>,
    pipefail: bool,
    errexit: bool,
}

impl Reader {
    fn read(&mut self, source: &str, depth: usize) {
        thread_local! {
            static PARSER: RefCell<Parser> = RefCell::new({
                let mut parser = Parser::new();
                parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar matches the library");
                parser
            });
        }
        if let Some(tree) = PARSER.with_borrow_mut(|parser| parser.parse(source, None)) {
            self.visit(tree.root_node(), source, depth);
        }
    }

    /// Goes by the order of the text, since the grammar nests redirections and heredocs unlike the shell.
    fn visit(&mut self, node: Node, source: &str, depth: usize) {
        if depth > MAX_DEPTH || self.steps.len() >= MAX_STEPS {
            return;
        }
        let first = self.steps.len();
        match node.kind() {
            "command" => self.command(node, source, depth),
            "file_redirect" => self.redirect(node, source),
            "heredoc_body" => {
                if let Some(step) = self.steps.iter_mut().rev().find(|step| !step.is("tee|tail|head|grep")) {
                    step.heredoc.push_str(text(node, source));
                }
            }
            "test_command" => self.steps.push(Step::of(vec!["test".into()])),
            "&&" | "then" => self.link(Link::And),
            "||" | "else" => self.link(Link::Or),
            "|" | "|&" => self.link(Link::Pipe),
            "&" => self.link(Link::Background),
            "function_definition" | "comment" => {}
            kind => {
                for child in node.children(&mut node.walk()) {
                    self.visit(child, source, depth + 1);
                }
                if is_among(kind, "subshell|compound_statement|for_statement|while_statement") {
                    self.close_group(first);
                }
            }
        }
    }

    fn link(&mut self, link: Link) {
        if let Some(step) = self.steps.last_mut() {
            step.link = link;
        }
    }

    fn close_group(&mut self, first: usize) {
        if let Some(step) = self.steps[first..].last_mut() {
            step.group_start = Some(first);
        }
    }

    fn command(&mut self, node: Node, source: &str, depth: usize) {
        let mut cursor = node.walk();
        let name = node.child_by_field_name("name");
        let parts = name.into_iter().chain(node.children_by_field_name("argument", &mut cursor));
        let words = wrappers::strip(parts.map(|part| unquote(text(part, source))).collect());
        let step = Step {
            words,
            folder: self.folder.clone(),
            pipefail: self.pipefail,
            errexit: self.errexit,
            ..Step::default()
        };

        let has_flag = |letter| {
            let is_cluster = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains(letter);
            step.arguments().iter().position(is_cluster)
        };
        if let Some(script) = has_flag('c').filter(|_| step.is(wrappers::SHELLS)).and_then(|at| step.words.get(at + 2))
        {
            let first = self.steps.len();
            self.read(script, depth + MAX_DEPTH / 5);
            return self.close_group(first);
        }
        if step.is("cd|pushd") {
            self.folder = step.operands().next().map(str::to_owned);
        } else if step.is("set") {
            self.pipefail |= step.has("pipefail");
            self.errexit = has_flag('e').is_some() || (self.errexit && !step.has("+e"));
        }
        self.steps.push(step);
    }

    fn redirect(&mut self, node: Node, source: &str) {
        let written = text(node, source);
        let is_output =
            ["1>", ">", "&>"].iter().any(|operator| written.starts_with(operator)) && !written.contains(">&");
        if let (true, Some(target), Some(step)) =
            (is_output, node.child_by_field_name("destination"), self.steps.last_mut())
        {
            step.redirects.push(unquote(text(target, source)));
        }
    }
}

fn text<'s>(node: Node, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn unquote(word: &str) -> String {
    match shlex::split(word) {
        Some(parts) if !parts.is_empty() => parts.join(" "),
        _ => word.to_owned(),
    }
}

pub(crate) fn is_inert(program: &str) -> bool {
    is_among(program, wrappers::INERT)
}
