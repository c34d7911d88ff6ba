//! Mangled messages in both directions.

use jobs::{JobOperator, Outcome, Watch};
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, BufReader};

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
#[cfg(unix)]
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
    r#""bash-0""#,
    r#""bash-18446744073709551615""#,
    r#""-""#,
    r#""é-1""#,
    r#""\ud800""#,
    "null",
];

/// Runs `holds` on each template with every number and id, and then on mutations of those lines.
fn check(templates: &[&str], holds: impl Fn(Vec<u8>)) {
    let mut samples = Vec::new();
    for template in templates {
        for (at, number) in NUMBERS.iter().enumerate() {
            let other = NUMBERS[at * 5 % NUMBERS.len()];
            let numbered = template.replacen('#', number, 1).replace('#', other);
            samples.extend(IDS.iter().map(|id| numbered.replace('@', id)));
        }
    }
    let holds_as_line = |input: &[u8]| {
        holds(input.iter().copied().filter(|&byte| byte != b'\n').chain([b'\n']).collect());
    };
    samples.iter().for_each(|sample| holds_as_line(sample.as_bytes()));
    jobs_fuzz::fuzz(500, &samples, &[NUMBERS, IDS].concat(), holds_as_line);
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
        assert!(
            serde_json::from_str::<Result<IgnoredAny, IgnoredAny>>(&answer).is_ok(),
            "{answer}"
        );
    });
}

#[cfg(unix)]
#[test]
fn no_answer_brings_a_client_down() {
    use std::time::Duration;

    use futures_util::TryStreamExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::UnixListener;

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
