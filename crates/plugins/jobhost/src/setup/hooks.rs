//! The hooks that each client needs. Both clients write them in the same shape.

use anyhow::Result;
use serde_json::{Value, json};

use super::client::Client;
use super::document::Document;
use super::document::Step::{Index, Key};
use super::program;

/// A week, in seconds.
const LONGEST_WAIT: u32 = 604_800;
/// In the background, and able to wake the agent.
const REWAKE: &str = "asyncRewake";
const BACKGROUND: &str = "async";

pub(super) struct Hook {
    pub(super) event: &'static str,
    /// What follows `jobhost hook`.
    pub(super) args: &'static str,
    matcher: Option<&'static str>,
    /// The client's flag that lets it stay in the background, if it does.
    waits: Option<&'static str>,
}

const fn on(event: &'static str, args: &'static str) -> Hook {
    Hook { event, args, matcher: None, waits: None }
}

const CLAUDE: &[Hook] = &[
    on("UserPromptSubmit", "turn-start"),
    Hook { waits: Some(REWAKE), ..on("UserPromptSubmit", "stand-by") },
    Hook { waits: Some(REWAKE), ..on("Stop", "turn-end --wait") },
    Hook { waits: Some(REWAKE), ..on("StopFailure", "turn-end --wait") },
    Hook { matcher: Some("mcp__jobs__.*"), ..on("PreToolUse", "tool-use") },
    on("SubagentStop", "turn-end"),
];

const CODEX: &[Hook] = &[
    on("UserPromptSubmit", "turn-start"),
    Hook { waits: Some(BACKGROUND), ..on("UserPromptSubmit", "stand-by") },
    on("Stop", "turn-end"),
];

pub(super) fn needed_by(client: Client) -> &'static [Hook] {
    match client {
        Client::Claude => CLAUDE,
        Client::Codex => CODEX,
    }
}

/// A hook in a client's file that runs `jobhost hook`, whoever put it there.
pub(super) struct Found {
    pub(super) event: String,
    /// Its group's position under the event, and its own in the group.
    pub(super) position: (usize, usize),
    pub(super) program: String,
    args: String,
    matcher: Option<String>,
    waits: Option<&'static str>,
}

impl Found {
    pub(super) fn serves_as(&self, hook: &Hook) -> bool {
        (&*self.event, &*self.args, self.matcher.as_deref(), self.waits)
            == (hook.event, hook.args, hook.matcher, hook.waits)
    }
}

pub(super) fn find(file: &Value) -> Vec<Found> {
    fn items(array: &Value) -> impl Iterator<Item = (usize, &Value)> {
        array.as_array().into_iter().flatten().enumerate()
    }
    let mut found = Vec::new();
    for (event, groups) in file["hooks"].as_object().into_iter().flatten() {
        for (group_at, group) in items(groups) {
            for (at, handler) in items(&group["hooks"]) {
                let words = handler["command"].as_str().and_then(shlex::split).unwrap_or_default();
                if let [program, hook, args @ ..] = &words[..]
                    && program::is_jobhost(program)
                    && hook == "hook"
                    // A command line that goes on to do more is the person's own.
                    && args.iter().all(|arg| arg.chars().all(|c| c.is_alphanumeric() || c == '-'))
                {
                    found.push(Found {
                        event: event.clone(),
                        position: (group_at, at),
                        program: program.clone(),
                        args: args.join(" "),
                        matcher: group["matcher"].as_str().map(str::to_owned),
                        waits: [REWAKE, BACKGROUND].into_iter().find(|flag| handler[flag] == true),
                    });
                }
            }
        }
    }
    found
}

/// Leaves exactly the `wanted` hooks of ours in the file, and says what changed. One that is right
/// already stays where it is, since Codex trusts a hook by its position.
pub(super) fn reconcile(
    file: &mut Document,
    wanted: &[Hook],
    program: &str,
) -> Result<Vec<String>> {
    let (mut missing, mut stale) = (Vec::from_iter(wanted), Vec::new());
    for found in find(&file.value) {
        match missing.iter().position(|hook| found.serves_as(hook) && found.program == program) {
            Some(at) => drop(missing.remove(at)),
            None => stale.push(found),
        }
    }
    let mut changes = Vec::new();
    // Backwards, so that the positions of the others hold.
    for found in stale.iter().rev() {
        remove(file, found)?;
        let Found { event, program, args, .. } = found;
        changes.insert(0, format!("removed the {event} hook: {program} hook {args}"));
    }
    for hook in missing {
        let command = format!("{} hook {}", shlex::try_quote(program)?, hook.args);
        let mut group = json!({ "hooks": [{ "type": "command", "command": command }] });
        if let Some(flag) = hook.waits {
            group["hooks"][0][flag] = true.into();
            group["hooks"][0]["timeout"] = LONGEST_WAIT.into();
        }
        if let Some(matcher) = hook.matcher {
            group["matcher"] = matcher.into();
        }
        file.push(&["hooks"], hook.event, &group)?;
        changes.push(format!("added the {} hook: {command}", hook.event));
    }
    Ok(changes)
}

/// Takes along whatever would be left empty.
fn remove(file: &mut Document, Found { event, position: (group, at), .. }: &Found) -> Result<()> {
    let way = [Key("hooks"), Key(event), Index(*group), Key("hooks"), Index(*at)];
    let (events, is_alone) = (&file.value["hooks"], |array: &Value| array.get(1).is_none());
    let depth = if !is_alone(&events[event][group]["hooks"]) {
        4
    } else if !is_alone(&events[event]) {
        2
    } else {
        usize::from(events.as_object().is_some_and(|events| events.len() > 1))
    };
    file.remove(&way[..depth], way[depth])
}
