//! From a command's writes to the model's reads.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::*;

const MIB: u64 = 1024 * 1024;

#[tokio::test]
async fn stdout_and_stderr_keep_their_order() {
    let command = "echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; printf 5";
    assert_eq!(Host::new().await.run(command).await, format!("1\n2\n3\n4\n5\n{SUCCESS}"));
}

#[tokio::test]
async fn a_read_never_splits_a_character() {
    let host = Host::new().await;
    let job = host.start(&format!(r"printf 'a\n\346'; {WAIT}; printf '\227\245\n'")).await;
    assert!(host.output(&job, json!({ "until": "a" })).await.starts_with("a\n[status: running"));
    host.dir.release();
    assert_eq!(host.finish(&job).await, format!("日\n{SUCCESS}"));
}

#[tokio::test]
async fn a_progress_bar_collapses_to_its_last_frame() {
    let bar = r"for i in $(seq 5000); do printf '\r\033[32mgot %4d\033[0m' $i; done";
    let text = Host::new().await.run(&format!("echo header; {bar}; echo")).await;
    assert_eq!(text, format!("header\ngot 5000\n{SUCCESS}"));
}

#[tokio::test]
async fn binary_output_costs_no_later_line() {
    let command = r"printf '\0\377\033]0;open\n\033[\n\033P\n'; echo 'error: real'";
    assert_has(&Host::new().await.run(command).await, &[&format!("\nerror: real\n{SUCCESS}")]);
}

#[tokio::test]
async fn until_matches_a_line_that_is_written_in_pieces() {
    let host = Host::new().await;
    let job = host.start(&format!("printf REA; sleep 0.1; echo DY; {WAIT}")).await;
    let text = host.output(&job, json!({ "until": "READY" })).await;
    assert_eq!(text, "READY\n[status: running; pattern matched]");
}

#[tokio::test]
async fn until_returns_when_the_command_fails_first() {
    let host = Host::new().await;
    let job = host.start("echo 'port in use'; exit 1").await;
    let text = host.output(&job, json!({ "until": "READY" })).await;
    assert_has(&text, &["port in use\n[status: completed, exit code: 1", "pattern not seen"]);
}

#[tokio::test]
async fn a_list_can_wait_for_any_job() {
    let host = Host::new().await;
    host.start(WAIT).await;
    host.start("sleep 0.1").await;
    let text = host.call("job_list", json!({ "wait": true })).await;
    assert_has(&text, &["bash-1 [bash] running", "bash-2 [bash] completed"]);
}

#[tokio::test]
async fn a_flood_keeps_both_ends_in_bounded_memory_and_disk() {
    if passed_in_own_process("") {
        return;
    }
    let host = Host::with(|setup| setup.registry.spill_bytes_per_job = 4 * MIB).await;
    let flood = format!("echo first; yes 0123456789 | head -c {}; echo; echo last", 128 * MIB);
    let text = host.run(&flood).await;
    assert!(text.len() <= 30_000 && text.starts_with("first\n"));
    assert_has(&text, &["no longer retained", &format!("\nlast\n{SUCCESS}")]);

    let peak_kib: u64 = Process::new(std::process::id()).status("VmHWM").parse().unwrap();
    assert!(peak_kib * 1024 < 48 * MIB, "{peak_kib} KiB");
    let open = fs::read_dir("/proc/self/fd").unwrap().flat_map(|fd| fs::metadata(fd?.path()));
    let disk: u64 = open.filter(|file| file.is_file()).map(|file| file.blocks() * 512).sum();
    assert!((MIB..5 * MIB).contains(&disk), "{disk} bytes");
}

#[tokio::test]
async fn other_calls_are_answered_during_a_flood() {
    let host = Host::new().await;
    let flood = host.start("timeout 60 yes").await;
    host.output(&flood, json!({ "until": "y" })).await;
    assert_eq!(host.run("echo fine").await, format!("fine\n{SUCCESS}"));
    assert_has(&host.kill(&flood).await, &["[status: killed"]);
}
