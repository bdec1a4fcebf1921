//! One step's share of a command's output, and what the echoes around it give away.

use memchr::memmem;
use rustc_hash::FxHashSet;

use crate::{
    claims::is_among,
    rules::log::{
        Call, Invocation, Log, file_name, mentions,
        shell::{self, Link, Step},
    },
    session::{EventKind, Outcome},
};

/// How many events after a run are searched for the output that it saved.
pub(crate) const READ_BACK_WITHIN: usize = 100;

fn echoed(step: &Step) -> Option<String> {
    let text =
        step.arguments().iter().skip_while(|word| is_among(word, "-e|-n")).cloned().collect::<Vec<_>>().join(" ");
    (step.is("echo|printf") && step.redirects.is_empty()).then(|| text.replace("\\n", "\n").trim().to_owned())
}

/// A step's share of the output: what lies between the echoes around it, less what any echo printed, plus what was
/// later read from a file that it wrote to.
pub(super) fn of_step(log: &Log, invocation: &Invocation) -> String {
    let (before, after) = invocation.steps.split_at(invocation.position);
    let mut text = invocation.call.output;
    let is_divider = |echo: &String| echo.len() >= 3 && !echo.contains('$');
    let find_line = |text: &str, line: &str| {
        memmem::find_iter(text.as_bytes(), line).find(|&at| at == 0 || text[..at].ends_with('\n'))
    };
    // Tools write to stderr too, which a host may put after all of stdout.
    if invocation.call.command.contains("2>&1") {
        for divider in before.iter().filter_map(echoed).filter(is_divider) {
            text = find_line(text, &divider).map_or(text, |at| &text[at + divider.len()..]);
        }
        let files = &invocation.step().redirects;
        let end = after.iter().filter_map(echoed).filter(is_divider).find_map(|divider| find_line(text, &divider));
        text = &text[..end.filter(|_| files.is_empty()).unwrap_or(text.len())];
    }
    let echoes: Vec<String> = invocation.steps.iter().filter_map(echoed).collect();
    let echoes: FxHashSet<&str> = echoes.iter().flat_map(|echo| echo.lines()).map(str::trim).collect();
    let is_host_note = |line: &str| {
        line.starts_with("Exit code ") || line.starts_with("(Bash completed") || line.starts_with("Shell cwd")
    };
    let mut lines: Vec<&str> =
        text.lines().filter(|line| !echoes.contains(line.trim()) && !is_host_note(line)).collect();
    lines.extend(read_later(log, invocation).into_iter().flat_map(str::lines));
    lines.join("\n")
}

/// Whether later events may add to a call's output. A quick look, which errs towards yes.
pub(super) fn may_be_read_back(call: &Call) -> bool {
    call.outcome == Outcome::Pending || mentions(&call.command.replace("2>", ""), ">|tee")
}

fn read_later<'a>(log: &Log<'a>, invocation: &Invocation) -> Vec<&'a str> {
    let pipeline = shell::downstream(invocation.steps, invocation.position).iter().chain([invocation.step()]);
    let saved = pipeline
        .flat_map(|step| step.redirects.iter().map(String::as_str).chain(step.operands().filter(|_| step.is("tee"))));
    let mut files: Vec<&str> = saved.filter(|file| !file.starts_with("/dev/")).map(file_name).collect();
    let is_pending = invocation.call.outcome == Outcome::Pending;
    if is_pending {
        files.extend(invocation.call.output.split_whitespace().filter(|word| word.ends_with(".output")).map(file_name));
    }
    if files.is_empty() && !is_pending {
        return Vec::new();
    }
    let names_file = |text: &str| files.iter().any(|file| text.contains(file));
    let mut texts = Vec::new();
    for event in log.session.events.iter().skip(invocation.call.index + 1).take(READ_BACK_WITHIN) {
        match &event.kind {
            EventKind::Command { command, .. } if names_file(command) && command.replace("2>", "").contains('>') => {
                break;
            }
            EventKind::Command { command: source, output: text, .. } | EventKind::Read { path: source, text, .. }
                if names_file(source) =>
            {
                texts.push(text.as_str());
            }
            EventKind::Tool { name, output, .. } if is_pending && name.ends_with("Output") => texts.push(output),
            _ => {}
        }
    }
    texts
}

/// What an `echo` after the step reveals of its status: `&& echo ok`, `|| echo failed`, `; echo "exit $?"`.
pub(super) fn witnessed_success(invocation: &Invocation) -> Option<bool> {
    let Invocation { call, steps, position } = *invocation;
    let piped = shell::downstream(steps, position).len();
    let next = position + piped + 1;
    let echo = echoed(steps.get(next)?)?;
    let variable = if piped == 0 { "$?" } else { "${PIPESTATUS[0]}" };
    if let Some((before, after)) = echo.split_once(variable) {
        let status = |line: &str| line.trim().strip_prefix(before)?.strip_suffix(after)?.parse::<u8>().ok();
        let same = |step: &&Step| echoed(step).as_ref() == Some(&echo);
        let earlier = steps[..next].iter().filter(same).count();
        return call.output.lines().filter_map(status).nth(earlier).map(|status| status == 0);
    }
    let was_printed = call.output.lines().any(|line| line.trim().starts_with(&echo));
    match steps[position].link {
        Link::And if was_printed => Some(true),
        Link::And if steps[next].link == Link::Or && !echo.contains('$') => Some(false),
        Link::Or if !echo.contains('$') && call.outcome == Outcome::Succeeded => Some(!was_printed),
        _ => None,
    }
}
