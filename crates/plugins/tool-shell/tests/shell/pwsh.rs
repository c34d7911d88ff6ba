//! What is particular to PowerShell. `cargo test -p tool-shell pwsh -- --ignored` runs these.

use std::fs;

use jobs::JobKind;
use jobs_process::Launcher;
use tool_shell::Shell;

use crate::support::*;

async fn host() -> Host {
    Host::with(|setup| setup.shell = |launcher| Shell::pwsh(launcher).expect("pwsh is on PATH"))
        .await
}

async fn assert_prints(command: &str, expected: &str) {
    assert_eq!(host().await.run(command).await, format!("{expected}\n{SUCCESS}"));
}

#[test]
fn it_is_not_offered_where_it_is_not_installed() {
    if !passed_in_own_process("env() { command env PATH=/nowhere \"$@\"; };") {
        assert!(Shell::pwsh(Launcher::new(Default::default())).is_none());
        assert!(JobKind::registered().iter().all(|kind| kind.as_str() != "pwsh"));
    }
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn the_exit_code_is_that_of_the_last_statement() {
    let host = host().await;
    let cases = [
        ("exit 3", 3),
        ("sh -c 'exit 7'", 7),
        ("if ($true) { sh -c 'exit 7' } # comment", 7),
        ("sh -c 'exit 7'; 'recovered'", 0),
        ("throw 'broken'; exit 0", 1),
        ("Set-StrictMode -Version 3; Get-Item missing", 1),
        ("no-such-command", 1),
        ("no-such-command; exit 4", 4),
        ("$ErrorActionPreference = 'Stop'; Get-Item missing; exit 4", 1),
        ("end { 'a named block' }", 0),
        ("begin { '日🦀' } end { sh -c 'exit 7' }", 7),
        ("end { Get-Item missing # comment\n} begin { 1 }", 1),
        ("begin { sh -c 'exit 7' } end { 'recovered' }", 0),
        ("begin { 1 } process { sh -c 'exit 7' } # comment", 7),
        ("begin { sh -c 'exit 7' }", 7),
        ("begin { 1 } process { 2 }", 0),
    ];
    for (command, code) in cases {
        let text = host.run(command).await;
        assert!(text.ends_with(&format!("completed, exit code: {code}]")), "{command}: {text}");
    }
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn errors_are_plain_text_about_the_command_alone() {
    let host = host().await;
    let cases = [
        ("Write-Error broken", &["Write-Error: broken\n[status"][..]),
        ("'first'\nthrow 'broken'", &["first\n", "2 |  throw 'broken'"]),
        ("'first'\n'second' |", &["ParserError: At line:2", "empty pipe element"]),
        ("Read-Host name", &["NonInteractive"]),
    ];
    for (command, parts) in cases {
        let text = host.run(command).await;
        assert_has(&text, parts);
        assert!(
            ["CLIXML", "Base64", "LASTEXITCODE"].iter().all(|ours| !text.contains(ours)),
            "{text}"
        );
    }
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn streams_keep_their_order_and_progress_is_silent() {
    let command =
        "1; Write-Progress busy; Write-Host 2; sh -c 'echo 3 >&2; echo 4'; Write-Warning 5";
    assert_prints(command, "1\n2\n3\n4\nWARNING: 5").await;
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn a_native_command_writes_straight_to_the_output() {
    assert_prints(r"printf '10%%\r50%%\r99%%\n'", "99%").await;
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn a_table_is_shown_whole_even_before_an_exit() {
    let (host, wide) = (host().await, "x".repeat(200));
    for ending in ["exit 3", "throw 'broken'"] {
        let text =
            host.run(&format!("[pscustomobject]@{{ a = '{wide}'; b = 42 }}; {ending}")).await;
        assert_has(&text, &[&format!("{wide} 42\n")]);
    }
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn text_is_utf8_in_any_locale() {
    if !passed_in_own_process("env -u LC_ALL LANG=en_US.ISO-8859-1") {
        assert_prints("'é日🦀'; (printf é日).Length", "é日🦀\n2").await;
    }
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn the_profile_is_not_read() {
    let home = Scratch::new();
    fs::create_dir(home.path().join("powershell")).unwrap();
    fs::write(home.path().join("powershell/profile.ps1"), "'welcome'").unwrap();
    if !passed_in_own_process(&format!("XDG_CONFIG_HOME={:?}", home.path())) {
        assert_prints("Test-Path $PROFILE.CurrentUserAllHosts", "True").await;
    }
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn a_command_is_a_script_with_any_quoting() {
    let text = r#"'a'  "b" ‘c’ `d $e \ ') | -f"#;
    let start = "using namespace System.IO\nparam($n = 1)\nfunction More { $script:n++ }; More";
    let command = format!("{start}; [Path]::GetFileName(\"a/$n\")\n@'\n{text}\n'@");
    assert_prints(&command, &format!("2\n{text}")).await;
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn a_command_of_1_mib_runs() {
    let (start, end) = ("@'\n", "\n'@.Length");
    let len = 1024 * 1024 - start.len() - end.len();
    assert_prints(&format!("{start}{}{end}", "'".repeat(len)), &len.to_string()).await;
}

#[tokio::test]
#[ignore = "needs PowerShell"]
async fn a_background_job_streams_and_is_killed_with_its_tree() {
    let host = host().await;
    let job = host.start("'ready'; sh -c 'echo $$ >pid; exec sleep 60'").await;
    assert_eq!(job, "pwsh-1");
    let text = host.output(&job, serde_json::json!({ "until": "ready" })).await;
    assert_has(&text, &["ready\n[status: running"]);
    let child = host.dir.process("pid").await;
    assert_has(&host.kill(&job).await, &["[status: killed"]);
    assert!(!child.is_alive());
}
