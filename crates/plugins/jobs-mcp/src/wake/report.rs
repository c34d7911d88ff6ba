//! What a client's hooks tell the server.

use serde::{Deserialize, Serialize};

/// Opens every push. Clients pass a wake to their prompt hook, which knows it by this.
pub(super) const MARK: &str = "Automatic message from jobhost:";
/// How Claude Code's prompts to itself begin.
const CLIENT_PROMPTS: &[&str] = &["<task-notification>", "<channel "];

/// What a hook has to say, for [`Server::hear`](crate::Server::hear).
///
/// A hook is a process of its own, so the embedder carries this to the server.
///
/// ```
/// use jobs_mcp::{Event, Report};
///
/// let mut report = Report::new(Event::prompt("build it", true));
/// report.conversation = Some("thread-1".into());
/// let line = serde_json::to_string(&report)?;
/// assert!(!line.contains("build it"), "the prompt itself stays with the hook");
/// # Ok::<_, serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// What happened.
    pub event: Event,
    /// The client's id for the conversation.
    pub conversation: Option<String>,
    /// The client's id for the subagent that this is about, if it is about one.
    pub subagent: Option<String>,
    /// Whether the client exits when this turn ends, so that nothing can wake it.
    #[serde(default)]
    pub is_headless: bool,
}

impl Report {
    /// The topic under which `jobhost hook` sends it over a control socket.
    pub const TOPIC: &str = "hook";

    /// A report on the main agent of whichever conversation the server has.
    pub fn new(event: Event) -> Self {
        Self { event, conversation: None, subagent: None, is_headless: false }
    }
}

/// A moment in an agent's turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A prompt was sent. See [`Event::prompt`].
    #[non_exhaustive]
    Prompt {
        /// Whether a person wrote it.
        is_human: bool,
        /// Whether it is one of our wakes.
        is_wake: bool,
        /// Whether a [`TurnEnd`](Self::TurnEnd) will follow.
        starts_turn: bool,
    },
    /// The agent is about to call one of the server's tools.
    ToolUse {
        /// The client's id for the call.
        id: String,
    },
    /// The turn is over, however it ended. For a subagent, that is its last.
    TurnEnd {
        /// Whether the hook stays to carry the next wake.
        waits: bool,
    },
    /// The hook will report a [`TurnEnd`](Self::TurnEnd) that the client does not. It is answered
    /// when there is no more need: the turn has ended, or another hook stands by.
    StandBy,
}

impl Event {
    /// Tells a person's prompt, which refills the wake budget, from a wake or the client's own.
    pub fn prompt(text: &str, starts_turn: bool) -> Self {
        let is_wake = text.contains(MARK);
        let is_human = !is_wake && !CLIENT_PROMPTS.iter().any(|start| text.starts_with(start));
        Self::Prompt { is_human, is_wake, starts_turn }
    }
}
