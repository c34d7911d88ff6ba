//! The real shells, with scripts that mean the same on every system.

use jobs_process::Launcher;
use tool_shell::Shell;

use crate::support::*;

const TEXT: &str = r#"'a'  "b" `c $d \" \\ %PATH% * é日🦀"#;

/// `quote` makes a script that prints a text.
async fn assert_runs_any_script(shell: Shell, quote: impl Fn(&str) -> String) {
    let host = Host::of(shell).await;
    for padding in [0, 1_000_000] {
        let script = format!("# {}\n{}\nexit 3", "é".repeat(padding / 2), quote(TEXT));
        let text = host.run(&script).await;
        assert_has(&text, &[&format!("{TEXT}\n[status: completed, exit code: 3")]);
    }
    let puppet = std::path::absolute(PUPPET).unwrap();
    std::fs::copy(&puppet, host.dir.path().join(puppet.file_name().unwrap())).unwrap();
    assert_has(&host.run("./puppet 'warn native; exit 7'").await, &["native\n", "exit code: 7"]);
    let job = host.start("./puppet 'hold child'").await;
    let child = host.holder("child").await;
    assert_has(&host.kill(&job).await, &["[status: killed"]);
    assert!(!child.is_alive());
}

#[tokio::test]
#[ignore = "needs PowerShell and bash"]
async fn pwsh_and_bash_run_any_script() {
    let launcher = Launcher::new(Default::default());
    let pwsh = Shell::pwsh(launcher.clone()).expect("pwsh is on PATH");
    assert_runs_any_script(pwsh, |text| format!("@'\n{text}\n'@")).await;
    let echo = |text: &str| format!("echo '{}'", text.replace('\'', r"'\''"));
    assert_runs_any_script(Shell::bash(launcher), echo).await;
}
