//! What a well-behaved client gets.

use std::time::Duration;

use futures_util::TryStreamExt;
use jobs::{
    CancellationToken, Error, Hooks, JobKind, JobOperator, JobRegistry, JobSpec, Kill, Outcome,
    Starter, Vitals, Watch,
};

use crate::{Rig, soon};

#[tokio::test]
async fn a_remote_host_answers_as_its_operator_does() {
    let rig = Rig::new().await;
    let (job, _long) = (rig.start("build").await, rig.start(&"x".repeat(200_000)).await);
    let (id, local) = (job.id(), rig.registry.operator());
    job.append_bytes(b"one\n\xff\0");
    job.alert("look");
    assert_eq!(rig.host.list().await.unwrap(), local.list().await.unwrap());
    assert_eq!(soon(rig.host.watch(id, Watch::Alert)).await.unwrap(), local.get(id).await.unwrap());
    assert_eq!(rig.host.read_at(id, 2, 9).await.unwrap(), local.read_at(id, 2, 9).await.unwrap());
    assert_eq!(rig.host.kill(id, Some("enough")).await.unwrap(), Kill::Requested);

    job.finish(Outcome::killed());
    let chunks: Vec<_> = soon(rig.host.follow(id, 0).try_collect()).await.unwrap();
    assert_eq!(chunks[0].bytes, b"one\n\xff\0");
    assert_eq!(rig.host.kill(id, None).await.unwrap(), Kill::AlreadyFinished);
    assert!(matches!(rig.host.get("bash-9".parse().unwrap()).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn vitals_cross_the_socket() {
    let rig = Rig::new().await;
    let measure = async |min_silence: Duration| {
        let mut vitals = Vitals::default();
        vitals.silent_ms = min_silence.as_secs();
        Some(vitals)
    };
    let starter =
        Starter::new(move |_| Ok(Hooks::new(std::future::pending(), |_| Ok(())).vitals(measure)));
    let id = rig.registry.start(JobSpec::new(JobKind::BASH, "serve"), starter).await.unwrap();
    assert_eq!(rig.host.vitals(id, Duration::from_secs(7)).await.unwrap().unwrap().silent_ms, 7);
}

#[tokio::test]
async fn a_handler_is_dropped_when_its_asker_leaves() {
    let rig = Rig::new().await;
    let (asked, dropped) = (CancellationToken::new(), CancellationToken::new());
    let tokens = (asked.clone(), dropped.clone());
    rig.control.answer("never", move |()| {
        tokens.0.cancel();
        let guard = tokens.1.clone().drop_guard();
        async move {
            let _guard = guard;
            std::future::pending::<()>().await
        }
    });
    let link = rig.host.call("never", &()).await.unwrap();
    soon(asked.cancelled()).await;
    drop(link);
    soon(dropped.cancelled()).await;
}

#[tokio::test]
async fn a_conversation_goes_both_ways_and_ends_with_the_host() {
    let Rig { control, host, _dir, .. } = Rig::new().await;
    control.converse("sum", async |mut sum: u32, mut link| {
        while let Ok(more) = link.receive::<u32>().await {
            sum += more;
            link.send(&sum).await.ok();
        }
    });
    let mut link = host.call("sum", &10).await.unwrap();
    link.send(&5).await.unwrap();
    assert_eq!(link.receive::<u32>().await.unwrap(), 15);

    let refusal = async |topic| host.ask::<u32>(topic, &"ten").await.unwrap_err().to_string();
    assert!(refusal("sum").await.contains("expected u32"));
    assert!(refusal("product").await.contains("does not offer \"product\""));
    drop(control);
    assert!(soon(link.receive::<u32>()).await.unwrap_err().to_string().contains("has ended"));
}
