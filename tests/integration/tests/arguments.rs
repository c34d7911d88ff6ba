//! Arguments as models send them.

use serde_json::{Value as Json, json};
use tool_jobs::CallError;

use crate::harness::{Harness, NO_LIMIT, timed};

#[tokio::test(start_paused = true)]
async fn numbers_and_booleans_work_in_any_plain_spelling() {
    let h = Harness::new().await;
    let job = h.start().await;
    for wait in [json!(true), json!("true"), json!("True")] {
        for ms in [json!(5000), json!(5000.0), json!("5000"), json!("5000.0"), json!(" 5e3 ")] {
            let call = h.output(job.id(), json!({ "wait": wait, "timeout_ms": ms }));
            assert_eq!(timed(call).await.1, 5000, "{wait} {ms}");
        }
    }
    assert_eq!(timed(h.output(job.id(), json!({ "wait": "false" }))).await.1, 0);
}

#[tokio::test(start_paused = true)]
async fn null_and_the_empty_string_stand_for_an_absent_option() {
    let h = Harness::new().await;
    for no in [json!(null), json!("")] {
        let job = h.printing(NO_LIMIT, "out\n").await;
        let options = json!({ "wait": no, "timeout_ms": no, "until": no, "from": no, "grep": no });
        assert_eq!(timed(h.output(job.id(), options)).await, ("out\n[status: running]".into(), 0));
        assert_eq!(h.read(job.id()).await, "(no new output)\n[status: running]");
        h.text("job_kill", json!({ "job_id": job.id(), "reason": no })).await;
    }
    h.text("job_list", json!(null)).await;
}

#[tokio::test(start_paused = true)]
async fn a_number_serves_as_a_pattern_and_an_id_may_be_padded() {
    let h = Harness::new().await;
    h.ran(NO_LIMIT, "GET / 200\nGET /x 404\n").await;
    let text = h.text("job_output", json!({ "job_id": " bash-1\n", "grep": 404 })).await;
    assert!(text.starts_with("10: GET /x 404\n[status"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn an_error_stays_short_whatever_was_sent() {
    let (h, huge) = (Harness::new().await, "日(".repeat(100_000));
    let id = h.end_a_job().await;
    let calls = [
        (&*huge, json!({})),
        ("job_output", json!({ "job_id": huge })),
        ("job_output", json!({ &huge: 1 })),
        ("job_output", json!({ "job_id": id, "from": huge })),
        ("job_output", json!({ "job_id": id, "grep": huge })),
        ("job_output", json!({ "job_id": id, "grep": huge[..12_000] })),
        ("job_output", json!({ "job_id": id, "until": "(\\w{999}){999}" })),
    ];
    for (tool, args) in calls {
        assert!(h.error(tool, args).await.len() <= 2000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_of_ids_works_in_any_plain_spelling() {
    let h = Harness::new().await;
    for _ in 0..3 {
        h.end_a_job().await;
    }
    let listed = async |ids| {
        let text = h.text("job_list", json!({ "job_ids": ids })).await;
        String::from_iter(text.lines().map(|row| &row[5..6]))
    };
    let texts =
        [r#"["bash-3","bash-1"]"#, "['bash-3', 'bash-1']", "bash-3, bash-1", "bash-3 bash-1"];
    let lists = [json!(["bash-3", " bash-1", "bash-3"]), json!(["bash-3,bash-1", ""])];
    for ids in texts.map(|text| json!(text)).into_iter().chain(lists) {
        assert_eq!(listed(ids.clone()).await, "31", "{ids}");
    }
    assert_eq!(listed(json!("bash-2")).await, "2");
    for none in [json!([]), json!(""), json!("[]"), json!(null)] {
        assert_eq!(listed(none).await, "123");
    }
}

#[test]
fn mangled_arguments_get_an_answer_or_an_error_that_names_them() {
    let samples: [&[u8]; 5] = [
        br#"{"job_id":"bash-1","wait":"true","timeout_ms":5e3,"tail":"3","notify_on":"a|b"}"#,
        br#"{"job_id":" bash-2","from":12.0,"grep":404,"until":""}"#,
        br#"{"job_ids":["bash-1","bash-2"],"wait":true,"timeout_ms":null}"#,
        br#"{"job_ids":"[\"bash-1\", 'bash-2']"}"#,
        br#"{"job_id":"bash-1","reason":"\u001b[1m\n","wait":false}"#,
    ];
    let words =
        ["null", "[]", "{}", "-", "-0.0", "e308", "18446744073709551616", "\\u0000", "\"\"", "日"];
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    jobs_fuzz::fuzz(3000, &samples, &words, |bytes| {
        let Ok(args) = serde_json::from_slice::<Json>(bytes) else { return };
        runtime.block_on(async {
            let h = Harness::new().await;
            let (_live, _ended) = (h.printing(300, "a\n404\n").await, h.ran(NO_LIMIT, "b").await);
            for tool in ["job_output", "job_list", "job_kill"] {
                let reply = h.call(tool, args.clone()).await;
                assert!(reply.text.len() <= 2000, "{}", reply.text);
                match reply.error {
                    Some(CallError::Panicked(_)) => panic!("{tool} panicked"),
                    // serde's messages begin so, and name no argument.
                    Some(CallError::InvalidArguments(why)) => {
                        assert!(!why.starts_with("invalid"), "{why}")
                    }
                    _ => {}
                }
            }
            h.jobs.shutdown().await.unwrap();
        });
    });
}
