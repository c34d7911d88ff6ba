//! Clients that stall, or come in numbers.

use futures_util::future::{join_all, select_all};
use futures_util::{FutureExt, TryStreamExt};
use jobs::{JobOperator, Watch};
use tokio::io::AsyncReadExt;

use crate::{Rig, soon};

#[tokio::test]
async fn clients_that_never_speak_or_never_read_shut_nobody_out() {
    let rig = Rig::new().await;
    let job = rig.start(&"more than a socket holds".repeat(50_000)).await;
    let mut stalled = Vec::new();
    for request in ["", "{\"request\":", "{\"request\":\"list\"}\n"] {
        for _ in 0..70 {
            stalled.push(rig.send(request).await);
        }
        assert_eq!(soon(rig.host.get(job.id())).await.unwrap().id, job.id());
    }
}

#[tokio::test]
async fn a_burst_of_prompt_clients_is_served_in_full() {
    let rig = Rig::new().await;
    let job = rig.start("build").await;
    let answers = soon(join_all((0..200).map(|_| rig.host.get(job.id())))).await;
    assert!(answers.iter().all(Result::is_ok), "{answers:?}");
}

#[tokio::test]
async fn observers_past_the_limit_are_refused_and_leave_room_for_the_rest() {
    let rig = Rig::new().await;
    rig.control.answer("ping", async |()| "pong");
    let job = rig.start("build").await;
    let watchers = (0..129).map(|_| rig.host.watch(job.id(), Watch::Ending).boxed());
    let (refusal, _, _still_watching) = soon(select_all(watchers)).await;
    assert!(refusal.unwrap_err().to_string().contains("128 observers"));
    assert!(rig.host.follow(job.id(), 0).try_next().await.is_err());

    assert_eq!(soon(rig.host.ask::<String>("ping", &())).await.unwrap(), "pong");
    soon(rig.host.kill(job.id(), None)).await.unwrap();
}

#[tokio::test]
async fn an_endless_request_is_cut_off() {
    let rig = Rig::new().await;
    let mut answer = Vec::new();
    soon(async { rig.send(vec![b' '; 8 << 20]).await.read_to_end(&mut answer).await.ok() }).await;
    assert!(String::from_utf8_lossy(&answer).contains("over 65536 bytes"));

    let id = rig.start("build").await.id();
    let refusal = rig.host.kill(id, Some(&"why".repeat(30_000))).await.unwrap_err();
    assert!(refusal.to_string().contains("65536 bytes"), "{refusal}");
}
