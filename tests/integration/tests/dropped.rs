//! Calls that are dropped at each of their awaits in turn.

use jobs::{Outcome, Status};
use jobs_conformance::drop_at;
use serde_json::json;

use crate::harness::{Harness, NO_LIMIT, quiesce};

#[tokio::test(start_paused = true)]
async fn an_ending_and_its_output_are_told_once_wherever_a_call_is_dropped() {
    let calls = [
        ("job_output", json!({ "job_id": "bash-1" })),
        ("job_output", json!({ "job_id": "bash-1", "wait": true })),
        ("job_output", json!({ "job_id": "bash-1", "until": "out" })),
        ("job_kill", json!({ "job_id": "bash-1" })),
        ("job_kill", json!({ "job_id": "bash-1", "wait": true })),
        ("job_list", json!({ "wait": true })),
        ("job_list", json!({ "wait": true, "job_ids": ["bash-1", "bash-2"] })),
    ];
    for (tool, args) in calls {
        for index in 0.. {
            let h = Harness::new().await;
            let ids = [h.ran(NO_LIMIT, "out\n").await, h.end_a_job().await];
            let reply = drop_at(index, h.text(tool, args.clone())).await;
            let mut told = h.told();
            quiesce().await;
            told.extend(h.told());

            let shown = if reply.is_none() { 0 } else { 1 + usize::from(tool == "job_list") };
            assert_eq!(told, ids[shown..], "{tool} {args} at {index}");
            let said = reply.clone().unwrap_or_default() + &h.read(ids[0]).await;
            assert_eq!(said.matches("out\n").count(), 1, "{tool} {args} at {index}: {said}");
            if reply.is_some() {
                break;
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_alert_is_told_once_wherever_a_call_is_dropped() {
    let calls =
        [("job_output", json!({ "job_id": "bash-1" })), ("job_list", json!({ "wait": true }))];
    for (tool, args) in calls {
        for index in 0.. {
            let h = Harness::new().await;
            let job = h.start().await;
            job.alert("it is stuck");
            let reply = drop_at(index, h.text(tool, args.clone())).await;
            assert_eq!(h.told().len(), usize::from(reply.is_none()), "{tool} at {index}");
            if let Some(reply) = reply {
                assert!(reply.contains("it is stuck"), "{reply}");
                break;
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_foreground_job_is_never_left_running_unseen() {
    for index in 0.. {
        let h = Harness::new().await;
        let (call, job) = h.launch(json!({}));
        if drop_at(index, call).await.is_some() {
            return assert!(job.await.unwrap().cancellations().is_empty());
        }
        quiesce().await;
        let Ok(job) = job.await else { continue };
        let listed = h.jobs.list(h.agent.caller(), 1).await.unwrap().jobs;
        assert_eq!((listed[0].id, listed[0].status), (job.id(), Status::Stopping), "at {index}");
        job.finish(Outcome::killed());
    }
}

#[tokio::test(start_paused = true)]
async fn two_reads_at_once_do_not_both_show_the_output() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "out\n").await;
    let (first, second) = tokio::join!(h.read(job.id()), h.read(job.id()));
    assert_eq!((first + &second).matches("out\n").count(), 1);
}
