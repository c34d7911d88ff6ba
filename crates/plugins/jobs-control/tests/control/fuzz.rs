//! Mangled messages in both directions. `FUZZ_CASES=1000000` makes a long run with a new seed.

use std::time::Duration;

use futures_util::TryStreamExt;
use jobs::{JobOperator, Outcome, Watch};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;

use crate::{Rig, soon};

/// Each `#` becomes a number and each `@` an id.
const REQUESTS: &[&str] = &[
    r#"{"request":"describe"}"#,
    r#"{"request":"list"}"#,
    r#"{"request":"get","id":@}"#,
    r#"{"request":"read","id":@,"offset":#,"max_bytes":#}"#,
    r#"{"request":"follow","id":@,"offset":#}"#,
    r#"{"request":"watch","id":@,"until":{"output_past":#}}"#,
    r#"{"request":"vitals","id":@,"min_silence":{"secs":#,"nanos":#}}"#,
    r#"{"request":"kill","id":@,"reason":@}"#,
    r#"{"request":"topic","name":"echo","body":[#,{"a":@}]}"#,
];
const ANSWERS: &[&str] = &[
    r#"{"Ok":[{"gap":#,"offset":#,"bytes":[],"later_gaps":#},#]}"#,
    r#"{"Ok":{"id":@,"kind":"bash","label":@,"status":"running","started_at_ms":#,"output":{"cursor":#,"end":#}}}"#,
    r#"{"Ok":{"silent_ms":#,"ports":[#]}}"#,
    r#"{"Ok":null}"#,
    r#"{"Err":{"expired":@}}"#,
];
const NUMBERS: &[&str] = &[
    "0",
    "1",
    "3",
    "262144",
    "299999",
    "999999999",
    "4294967295",
    "9223372036854775807",
    "18446744073709551614",
    "18446744073709551615",
    "18446744073709551616",
    "-1",
    "1e400",
];
const IDS: &[&str] = &[
    r#""bash-1""#,
    r#""bash-1""#,
    r#""bash-1""#,
    r#""bash-0""#,
    r#""bash-18446744073709551615""#,
    r#""-""#,
    r#""é-1""#,
    r#""\ud800""#,
    "null",
];

fn lines(templates: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let splice = (any::<Index>(), 0..4_usize, prop::collection::vec(any::<u8>(), 0..4));
    let splices = prop_oneof![Just(Vec::new()), prop::collection::vec(splice, 1..4)];
    (select(templates), any::<[Index; 6]>(), splices).prop_map(|(template, picks, splices)| {
        let filled = picks.iter().fold(template.to_owned(), |text, pick| {
            text.replacen('#', NUMBERS[pick.index(NUMBERS.len())], 1).replacen(
                '@',
                IDS[pick.index(IDS.len())],
                1,
            )
        });
        let mut line = filled.into_bytes();
        for (at, cut, inserted) in splices {
            let at = at.index(line.len());
            line.splice(at..line.len().min(at + cut), inserted);
        }
        line.retain(|&byte| byte != b'\n');
        line.push(b'\n');
        line
    })
}

fn check(templates: &'static [&'static str], holds: impl Fn(Vec<u8>)) {
    let (cases, rng_seed) = match std::env::var("FUZZ_CASES") {
        Ok(cases) => (cases.parse().unwrap(), RngSeed::Random),
        Err(_) => (1000, RngSeed::Fixed(1)),
    };
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let run = TestRunner::new(config).run(&lines(templates), |line| {
        holds(line);
        Ok(())
    });
    run.unwrap();
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

#[test]
fn every_request_gets_an_answer() {
    let runtime = runtime();
    let rig = runtime.block_on(async {
        let rig = Rig::new().await;
        rig.control.answer("echo", async |body: serde_json::Value| body);
        let job = rig.start("build").await;
        job.append("x".repeat(300_000));
        job.finish(Outcome::completed());
        rig.host.watch(job.id(), Watch::Ending).await.unwrap();
        rig
    });
    check(REQUESTS, |request| {
        let mut answer = String::new();
        let asking =
            async { BufReader::new(rig.send(&request).await).read_line(&mut answer).await };
        runtime.block_on(soon(asking)).unwrap();
        let answer: Result<serde_json::Value, serde_json::Value> =
            serde_json::from_str(&answer).unwrap();
        drop(answer);
    });
}

#[test]
fn no_answer_brings_a_client_down() {
    let (runtime, dir) = (runtime(), tempfile::tempdir().unwrap());
    let (listener, host) = runtime.block_on(async {
        let listener = UnixListener::bind(dir.path().join("jobhost-0.sock")).unwrap();
        let host = jobs_control::hosts(dir.path()).await.unwrap().remove(0);
        (listener, host)
    });
    let id = "bash-1".parse().unwrap();
    check(ANSWERS, |answer| {
        let answering = async {
            loop {
                let (mut stream, _) = listener.accept().await.unwrap();
                stream.write_all(&[&answer[..], b"abc"].concat()).await.ok();
                stream.shutdown().await.ok();
                stream.read_to_end(&mut Vec::new()).await.ok();
            }
        };
        let asking = async {
            host.get(id).await.ok();
            host.vitals(id, Duration::ZERO).await.ok();
            if let Ok(Some(chunk)) = host.follow(id, 0).try_next().await {
                assert!(chunk.bytes.len() <= 3 && chunk.end() >= chunk.gap);
                chunk.for_text(u64::MAX);
            }
        };
        runtime.block_on(soon(async {
            tokio::select! { () = asking => {}, () = answering => {} }
        }));
    });
}
