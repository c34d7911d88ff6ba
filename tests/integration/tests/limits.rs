//! `output_limit_bytes` caps every result and notice, down to 64 bytes.

use jobs::{JobKind, JobSpec, Outcome};
use serde_json::json;

use crate::harness::{Harness, NO_LIMIT, finish, split_status};

#[tokio::test(start_paused = true)]
async fn every_result_and_notice_fits_and_keeps_what_matters() {
    let longest_kind = JobKind::register(&"k".repeat(JobKind::MAX_LEN)).unwrap();
    let wordy = "日本語🦀é ".repeat(30);
    let limits = (64..140).chain((140..1200).step_by(41));
    for (limit, kind) in limits.flat_map(|limit| [(limit, JobKind::BASH), (limit, longest_kind)]) {
        let h = Harness::new().await;
        let job = h.start_as(JobSpec::new(kind, &*wordy).output_limit(limit)).await;
        let (id, lines) = (job.id(), format!("{wordy}\n").repeat(9));
        let fitting = |text: String| {
            assert!(text.len() <= limit && !text.contains('\u{fffd}'), "{limit}: {text}");
            text
        };
        let read_in_every_way = async |status: &str| {
            let ways = [
                json!({ "from": 1 }),
                json!({ "from": u64::MAX }),
                json!({ "grep": "🦀" }),
                json!({ "grep": "absent" }),
                json!({ "until": "é $" }),
                json!({ "until": "absent" }),
                json!({ "wait": true, "timeout_ms": 1 }),
            ];
            for way in ways {
                let text = fitting(h.output(id, way).await);
                let last = split_status(&text).1;
                assert!(last.starts_with(status) && last.ends_with(']'), "{limit}: {text}");
            }
        };

        job.append(&lines);
        job.update_progress(&wordy);
        read_in_every_way("[status: running").await;
        job.alert(&*wordy);
        let alert = fitting(h.inbox.next_step()[0].text().to_owned());
        assert!(alert.contains(&format!("{id} ")) && !alert.contains("finished"), "{alert}");
        fitting(h.error("job_output", json!({ "job_id": id, "grep": format!("({wordy}") })).await);
        let kill = || h.text("job_kill", json!({ "job_id": id, "reason": wordy }));
        assert_eq!(fitting(kill().await), format!("requested cancellation of job {id}"));

        finish(&job, Outcome::failed(&wordy).with_result(&lines)).await;
        let notice = fitting(h.inbox.next_step()[0].text().to_owned());
        assert!(notice.contains(&format!("{id} ")) && notice.contains("job_output"), "{notice}");
        read_in_every_way("[status: failed").await;
        let too_late = fitting(kill().await);
        assert!(too_late.contains(&format!("{id} ")) && too_late.contains("failed"), "{too_late}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_exit_code_survives_the_smallest_limit() {
    let h = Harness::new().await;
    let job = h.printing(64, "x".repeat(1000)).await;
    finish(&job, Outcome::completed().with_detail("exit code: 130")).await;
    assert_eq!(split_status(&h.read(job.id()).await).1, "[status: completed, exit code: 130]");
}

#[tokio::test(start_paused = true)]
async fn a_result_that_fits_exactly_is_whole_and_one_byte_more_is_not() {
    let (h, status) = (Harness::new().await, "\n[status: completed, exit code: 0]");
    for limit in [64, 65, 100, 1000] {
        let fits = "x".repeat(limit - status.len());
        assert_eq!(h.read(h.ran(limit, &fits).await).await, fits.clone() + status);
        assert!(h.read(h.ran(limit, fits + "x").await).await.contains("[omitted "));
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_with_no_limit_is_never_cut() {
    let (h, printed) = (Harness::new().await, "日本語\n".repeat(25_000));
    let id = h.ran(NO_LIMIT, &printed).await;
    assert!(split_status(&h.read(id).await).0 == printed);
}
