//! Jobs of every temper.

use std::future::pending;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;
use jobs::{Alert, CancellationToken, Fact, Hooks, JobHandle, JobSpec, Outcome, Starter};
use tokio::io::{AsyncReadExt, repeat};
use tokio::task::yield_now;
use tokio::time::sleep;

/// Each ends by itself, but those that sleep long outlast [`PATIENCE`](crate::leftovers::PATIENCE).
pub(crate) const COMMANDS: &[&str] = &[
    "true",
    "echo hello",
    "echo broken >&2; exit 3",
    "seq 30000",
    "sleep 0.05; echo done",
    "kill -KILL $$",
    "sleep 600",
    "trap '' TERM; sleep 600",
    "sleep 600 | cat",
    "(sleep 0.3; echo late) &",
    "sleep 600 &",
    "setsid sleep 600 >/dev/null 2>&1 &",
    "(env -i setsid sleep 600 &); sleep 0.05",
];

#[derive(serde::Serialize, serde::Deserialize)]
struct Step(u8);

impl Fact for Step {
    const NAME: &'static str = "step";
}

pub(crate) fn any_starter(mut rng: Rng) -> Starter {
    match rng.u8(..200) {
        0 => Starter::new(|_| Err("it cannot start".into())),
        1 => Starter::new(|_| panic_quietly()),
        2 => Starter::new(|_| Ok(Hooks::new(pending(), |_ignored| Ok(())))),
        3..6 => balking(|| Err("it refuses to stop".into())),
        6..8 => balking(|| panic_quietly()),
        8..12 => Starter::task(|_, _| async { panic_quietly() }),
        12..16 => Starter::new(|_| {
            let worker = tokio::spawn(pending::<Outcome>());
            worker.abort();
            Ok(Hooks::new(async { worker.await.unwrap_or_else(Outcome::failed) }, |_| Ok(())))
        }),
        16..20 => Starter::task(|job, _| async move {
            tokio::spawn(chatter(job, rng));
            Ok(Outcome::completed())
        }),
        20..24 => Starter::task(|job, _| async move {
            let spec = JobSpec::new(job.id().kind, "left running");
            job.hand_over(Outcome::completed(), spec, any_starter(rng)).ok();
            Ok(Outcome::completed())
        }),
        24..26 => Starter::new(move |_| {
            let flood = repeat(b'x').take(rng.u64(..100_000));
            Ok(Hooks::new(async { Outcome::completed() }, |_| Ok(())).source(flood))
        }),
        26..36 => Starter::task(|_, cancel| async move {
            cancel.cancelled().await;
            if rng.bool() { Ok(Outcome::killed()) } else { Err("it broke as it stopped".into()) }
        }),
        36..120 => Starter::task(|job, cancel| async move {
            let finished = cancel.run_until_cancelled(chatter(job, rng)).await;
            Ok(finished.map_or_else(Outcome::killed, |()| Outcome::completed()))
        }),
        _ => Starter::task(|_, _| async { Ok(Outcome::completed().with_result("42")) }),
    }
}

async fn chatter(job: JobHandle, mut rng: Rng) {
    for step in 0..rng.u8(1..5) {
        job.append("x".repeat(rng.usize(..300)));
        job.update_progress(format!("step {step}"));
        match rng.u8(..16) {
            0 => job.alert(Alert::new(format!("step {step} is odd")).about("steps")),
            1 => job.alert(Alert::new("it printed something").for_output_at(rng.u64(..600))),
            2 => job.withdraw_alert("steps"),
            3 => job.set_fact(&Step(step)),
            4 => job.skip(rng.u64(..10_000)),
            _ => {}
        }
        match rng.u8(..8) {
            0 => sleep(Duration::from_millis(1)).await,
            _ => yield_now().await,
        }
    }
}

/// A job that runs until it is cancelled, and whose cancel hook does `balk` the first time.
fn balking(balk: fn() -> Result<(), jobs::BoxError>) -> Starter {
    Starter::new(move |_| {
        let (token, has_balked) = (CancellationToken::new(), AtomicBool::new(false));
        let stopped = token.clone().cancelled_owned();
        let done = async {
            stopped.await;
            Outcome::killed()
        };
        Ok(Hooks::new(done, move |_| {
            if !has_balked.swap(true, Ordering::Relaxed) {
                balk()?;
            }
            token.cancel();
            Ok(())
        }))
    })
}

fn panic_quietly() -> ! {
    resume_unwind(Box::new("on purpose"))
}
