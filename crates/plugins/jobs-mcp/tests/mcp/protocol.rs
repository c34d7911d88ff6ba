use jobs_mcp::{MAX_MESSAGE_BYTES, MAX_MESSAGE_VALUES};
use serde_json::{Value, json};

use crate::support::Rig;

/// The id comes last, as the TypeScript SDK writes it.
fn call_with(argument: &[u8]) -> Vec<u8> {
    let start = br#"{"method":"tools/call","params":{"name":"start","arguments":{"preface":"#;
    [start, argument, br#"}},"jsonrpc":"2.0","id":"x"}"#].concat()
}

#[tokio::test(start_paused = true)]
async fn whatever_is_wrong_with_a_request_it_gets_an_error_under_its_id() {
    let mut rig = Rig::new().await;
    let nested = "[".repeat(200) + &"]".repeat(200);
    let long = format!("{:?}", "x".repeat(MAX_MESSAGE_BYTES));
    let many = format!("{:?}", vec![0; MAX_MESSAGE_VALUES]);
    let cases = [
        (call_with(b"\"caf\xe9\""), -32700),
        (call_with(b"\"a\tb\""), -32700),
        (call_with(b"1e999"), -32700),
        (call_with(nested.as_bytes()), -32700),
        (br#"{"id":"x","method":"cut"#.into(), -32700),
        (call_with(long.as_bytes()), -32600),
        (call_with(many.as_bytes()), -32600),
        (br#"{"id":"x"}"#.into(), -32600),
        (br#"{"id":"x","method":"ping"}"#.into(), -32600),
        (br#"{"jsonrpc":"2.0","id":"x","method":"no/such"}"#.into(), -32601),
        (br#"{"jsonrpc":"2.0","id":"x","method":"ping","params":7}"#.into(), -32602),
        (br#"{"jsonrpc":"2.0","id":"x","method":"tools/call"}"#.into(), -32602),
        (br#"{"jsonrpc":"2.0","id":"x","method":"initialize"}"#.into(), -32602),
    ];
    for (line, code) in cases {
        rig.write(&line).await;
        let answer = rig.next().await;
        assert_eq!(
            (&answer["id"], &answer["error"]["code"]),
            (&json!("x"), &json!(code)),
            "{answer}"
        );
    }
    for line in ["{", "[]", "null", r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#] {
        rig.write(line).await;
        let answer = rig.next().await;
        assert!(answer["error"].is_object() && answer.get("id").is_none(), "{answer}");
    }
    assert_eq!(rig.start().await, "bash-1");
}

#[tokio::test(start_paused = true)]
async fn blank_lines_responses_and_notifications_get_no_answer() {
    let mut rig = Rig::new().await;
    rig.write(" \r").await;
    rig.write(r#"{"jsonrpc":"2.0","id":5,"result":{}}"#).await;
    rig.write(r#"{"jsonrpc":"2.0","method":"no/such","params":7}"#).await;
    rig.write("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":6,\"method\":\"ping\"}\r").await;
    assert_eq!(rig.next().await, json!({ "jsonrpc": "2.0", "id": 6, "result": {} }));
}

#[tokio::test(start_paused = true)]
async fn half_a_surrogate_pair_reads_as_a_replacement_character() {
    let mut rig = Rig::new().await;
    rig.write(call_with(br#""\ud83d\ude00\ud83d""#)).await;
    let text = rig.next().await["result"]["content"][0]["text"].take();
    assert_eq!(text, "\u{1f600}\u{fffd}started background job bash-1");
}

#[tokio::test(start_paused = true)]
async fn an_unknown_tool_is_the_protocol_s_error_and_takes_no_notice() {
    let mut rig = Rig::new().await;
    let job = rig.start().await;
    rig.end(&job).await;
    let error = rig.ask("tools/call", json!({ "name": "job_pause" })).await["error"].take();
    assert_eq!(error["code"], -32602);
    assert!(error["message"].as_str().unwrap().contains("job_output"));
    assert_eq!(rig.told().await, [job]);
}

#[tokio::test(start_paused = true)]
async fn only_revisions_whose_rules_are_followed_are_offered() {
    let mut rig = Rig::new().await;
    let offers = [
        ("2025-06-18", "2025-06-18"),
        ("2025-03-26", "2024-11-05"),
        ("2026-07-28", "2025-11-25"),
        ("1", "2025-11-25"),
    ];
    for (requested, offered) in offers {
        assert_eq!(rig.introduce("any", requested).await["protocolVersion"], offered);
    }
    rig.go_stateless(json!({}));
    let list = rig.ask("tools/list", json!({})).await["result"].take();
    assert_eq!((&list["resultType"], &list["ttlMs"]), (&json!("complete"), &json!(0)));
    rig.meta["io.modelcontextprotocol/clientCapabilities"] = Value::Null;
    assert_eq!(rig.ask("tools/list", json!({})).await["error"]["code"], -32602);
    rig.meta["io.modelcontextprotocol/protocolVersion"] = "2025-03-26".into();
    let error = rig.ask("server/discover", json!({})).await["error"].take();
    assert_eq!(
        (&error["code"], &error["data"]["supported"][0]),
        (&json!(-32022), &json!("2026-07-28"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_tool_knows_its_client_and_its_reply_and_waits_fit_that_client() {
    let mut rig = Rig::new().await;
    rig.introduce("codex-mcp-client", "2025-11-25").await;
    rig.meta = json!({ "a": 1 });
    assert_eq!(rig.call("whence", json!({})).await, [r#"["codex-mcp-client",{"a":1},280]"#]);

    let (flood, other) = (rig.start().await, rig.start().await);
    rig.job(&flood).append("line\n".repeat(10_000));
    rig.end(&other).await;
    let blocks = rig.call("job_output", json!({ "job_id": flood })).await;
    assert!(blocks.concat().len() < 11_000 && blocks[1].contains(&other), "{blocks:?}");
}

#[tokio::test(start_paused = true)]
async fn a_notice_skips_a_result_that_the_client_would_cut_short() {
    let mut rig = Rig::new().await;
    let job = rig.start().await;
    rig.end(&job).await;
    assert_eq!(rig.call("start", json!({ "preface": "x".repeat(40_000) })).await.len(), 1);
    assert_eq!(rig.told().await, [job]);
}

#[tokio::test(start_paused = true)]
async fn progress_rises_while_a_call_waits() {
    let mut rig = Rig::new().await;
    let job = rig.start().await;
    rig.meta = json!({ "progressToken": "p" });
    rig.begin("job_output", json!({ "job_id": job, "wait": true })).await;
    let (first, second) = (rig.next().await["params"].take(), rig.next().await["params"].take());
    assert_eq!(first["progressToken"], "p");
    assert!(first["progress"].as_u64() < second["progress"].as_u64());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_counts_lines_still_sees_the_status_and_the_job_s_id() {
    let mut rig = Rig::new().await;
    rig.introduce("opencode", "2025-11-25").await;
    let job = rig.start().await;
    rig.job(&job).append("x\n".repeat(4000));
    let text = rig.read(&job).await;
    let shown = text.matches("x\n").count();
    assert!(shown < 2000 && text.ends_with("[status: running]"));
    assert!(text.contains(&format!("[{} lines omitted; grep and from on {job} ", 4000 - shown)));
}
