//! What goes into a command, and what comes out.

use jobs::CancellationToken;
use jobs_process::{Launcher, Pipes, Program};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::support::*;

pub(crate) const AWKWARD: [&str; 14] = [
    "plain",
    "",
    "a b",
    "\"",
    "a\\",
    "a b\\",
    "\\\"",
    "\\\\\" x",
    "%PATH%",
    "!PATH!",
    "a&b|c>d^",
    "\"&exit 9&\"",
    "é日🦀",
    "*;,=(')",
];

fn numbers(last: u32) -> String {
    (1..=last).map(|n| format!("{n}\n")).collect()
}

#[tokio::test]
async fn both_streams_keep_their_order_and_the_exit_code_is_told() {
    let text = Host::new().await.run("say 1; warn 2; say é日; warn 4; exit 3").await;
    assert_eq!(text, "1\n2\né日\n4\n[status: completed, exit code: 3]");
}

#[tokio::test]
async fn input_is_empty_unless_it_is_given() {
    assert_eq!(Host::new().await.run("cat; say end").await, format!("end\n{SUCCESS}"));
    let input = "a\r\n\x1a".to_owned() + &numbers(100_000);
    assert!(output_of(Program::new([PUPPET, "cat"]).input(&input)).await == Ok(input));
}

#[tokio::test]
async fn a_flood_arrives_whole() {
    assert!(output_of(Program::new([PUPPET, "count 1000000"])).await == Ok(numbers(1_000_000)));
}

#[tokio::test]
async fn the_last_words_of_a_short_command_are_never_lost() {
    for _ in 0..10 {
        assert_eq!(output_of(Program::new([PUPPET, "say a; say b"])).await.unwrap(), "a\nb\n");
    }
}

#[tokio::test]
async fn a_line_is_seen_while_its_command_runs() {
    let host = Host::new().await;
    let text = host.run_with("say ready; wait gate; say done", json!({ "until": "ready" })).await;
    let job = job_after("started background job ", &text);
    host.touch("gate");
    assert_eq!(host.finish(&job).await, format!("done\n{SUCCESS}"));
}

#[tokio::test]
async fn piped_streams_stay_apart() {
    let launcher = Launcher::new(Default::default());
    let command = launcher.prepare_unreviewed(Program::new([PUPPET, "warn log; cat"])).unwrap();
    let (mut tree, pipes) = launcher.spawn_piped(command).await.unwrap();
    let Pipes { mut stdin, mut stdout, mut stderr } = pipes;
    let (input, stop) = (numbers(100_000), CancellationToken::new());
    stdin.write_all(input.as_bytes()).await.unwrap();
    drop(stdin);
    let (mut out, mut log) = (Vec::new(), Vec::new());
    let gone = stderr.during(|bytes| log.extend_from_slice(bytes), tree.gone(&stop));
    stdout.during(|bytes| out.extend_from_slice(bytes), gone).await.unwrap();
    assert_eq!(log, b"log\n");
    assert!(out == input.as_bytes());
}

#[tokio::test]
async fn arguments_arrive_intact() {
    let args = Vec::from_iter(AWKWARD.into_iter().chain(["two\nlines\t"]));
    let program = Program::new([PUPPET, "args"].iter().chain(&args));
    assert_eq!(output_of(program).await.unwrap(), format!("{args:?}\n"));
}

#[tokio::test]
async fn a_command_runs_in_its_workdir_which_must_be_a_directory() {
    let host = Host::new().await;
    std::fs::create_dir(host.path("é dir")).unwrap();
    let text = host.run_with("pwd", json!({ "workdir": host.path("é dir") })).await;
    assert_has(&text, &["é dir\n", SUCCESS]);
    host.touch("file");
    let text = host.run_with("pwd", json!({ "workdir": host.path("file") })).await;
    assert_has(&text, &["cannot use workdir"]);
}

#[tokio::test]
async fn a_missing_program_is_named() {
    assert_has(&output_of(Program::new(["no-such"])).await.unwrap_err(), &["no-such"]);
}
