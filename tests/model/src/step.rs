//! What can happen, and what can be seen of it. Owners and jobs go by their index.

use std::collections::BTreeMap;

use jobs::{Ending, Kill, Placement, Status};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

pub(crate) const OWNERS: usize = 2;
pub(crate) const LIMIT: usize = 3;
pub(crate) const MAX_LIVE: usize = 4;
pub(crate) const WAKE_BUDGET: u32 = 2;
pub(crate) const STOP_DEADLINE_MS: u64 = 30_000;
pub(crate) const PAUSE_MS: u64 = 20_000;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Owner(usize, OwnerStep),
    Producer(usize, ProducerStep),
    Call { job: usize, by_stranger: bool, call: Call },
    DropClaims(usize),
    ToggleMount,
    Pause,
    FailStore(bool),
    Restart { is_crash: bool },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum OwnerStep {
    /// With a store that works, the job is persisted if `persists`.
    Start {
        foreground: bool,
        persists: bool,
    },
    Say,
    NextStep,
    NextTurn,
    Dispose,
    Register,
}

#[derive(Clone, Debug)]
pub(crate) enum ProducerStep {
    Append(String),
    Skip(usize),
    /// Sets or removes a fact.
    SetScore(Option<u8>),
    Alert(Raise),
    WithdrawAlert(&'static str),
    RefuseCancel(bool),
    HandOver,
    /// The producer is gone after this.
    Finish(Ending, Option<u8>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Raise {
    pub(crate) topic: &'static str,
    pub(crate) why: &'static str,
    pub(crate) output_at: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Call {
    Read,
    ShowOneByte,
    Kill,
    OperatorKill,
    Claim,
    Promote,
    Remove,
}

/// What a step returns.
pub(crate) type Answer = Result<Reply, Refusal>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reply {
    Done,
    Started(usize),
    Promoted(bool),
    Kill(Kill),
    Read {
        text: String,
        gap: usize,
        status: Status,
    },
    /// Each notice is a job, and whether it is of the ending.
    Inputs {
        said: usize,
        notices: Vec<(usize, bool)>,
    },
    Idle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    NoController,
    OwnerNotLive,
    LimitReached,
    TooManyLive,
    Expired,
    Foreign,
    CancelFailed,
    StillLive,
    NotRunning,
}

/// What an owner can see without changing anything.
#[derive(Debug, PartialEq)]
pub(crate) struct Sight {
    pub(crate) listed: Vec<Row>,
    pub(crate) unlisted: BTreeMap<usize, Row>,
    pub(crate) untold: Vec<usize>,
    pub(crate) held_back: Vec<usize>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Row {
    pub(crate) job: usize,
    pub(crate) status: Status,
    pub(crate) placement: Placement,
    pub(crate) unread: std::ops::Range<usize>,
    pub(crate) alert: Option<String>,
    pub(crate) score: Option<u8>,
}

/// Any step, given how many jobs there have been. Only the latest of them are still of interest.
pub(crate) fn any_step(jobs: usize) -> BoxedStrategy<Step> {
    let job = jobs.saturating_sub(6)..jobs.max(1);
    let owner_step = prop_oneof![
        8 => (prop::bool::weighted(0.4), any::<bool>())
            .prop_map(|(foreground, persists)| OwnerStep::Start { foreground, persists }),
        8 => Just(OwnerStep::NextTurn),
        4 => Just(OwnerStep::Register),
        3 => select(&[OwnerStep::Say, OwnerStep::NextStep, OwnerStep::Dispose]),
    ];
    let (topic, score) = (select(&["tests", "disk"]), option::of(0..3_u8));
    let raise = (topic.clone(), select(&["bad", "worse"]), option::of(0..4_usize))
        .prop_map(|(topic, why, output_at)| Raise { topic, why, output_at });
    let ending = select(&[Ending::Completed, Ending::Killed, Ending::Failed]);
    let producer_step = prop_oneof![
        5 => (ending, score.clone()).prop_map(|(ending, score)| ProducerStep::Finish(ending, score)),
        5 => raise.prop_map(ProducerStep::Alert),
        1 => topic.prop_map(ProducerStep::WithdrawAlert),
        1 => score.prop_map(ProducerStep::SetScore),
        3 => "[a-z]{1,10}".prop_map(ProducerStep::Append),
        1 => any::<bool>().prop_map(ProducerStep::RefuseCancel),
        1 => (1..20_usize).prop_map(ProducerStep::Skip),
        1 => Just(ProducerStep::HandOver),
    ];
    use Call::{Claim, Kill, OperatorKill, Promote, Read, Remove, ShowOneByte};
    let call = select(&[Read, ShowOneByte, Kill, OperatorKill, Claim, Promote, Remove]);
    prop_oneof![
        12 => (0..OWNERS, owner_step).prop_map(|(owner, step)| Step::Owner(owner, step)),
        24 => (job.clone(), producer_step).prop_map(|(job, step)| Step::Producer(job, step)),
        10 => (job.clone(), prop::bool::weighted(0.1), call)
            .prop_map(|(job, by_stranger, call)| Step::Call { job, by_stranger, call }),
        2 => job.prop_map(Step::DropClaims),
        2 => any::<bool>().prop_map(Step::FailStore),
        2 => any::<bool>().prop_map(|is_crash| Step::Restart { is_crash }),
        2 => select(&[Step::ToggleMount, Step::Pause]),
    ]
    .boxed()
}
