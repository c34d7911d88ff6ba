//! A command behaves as it does from a script file.

use std::fs;

use jobs::{BoxError, async_trait};
use jobs_process::{CommandHook, Proposal};
use tool_shell::Shell;

use crate::support::*;

/// Stays in the process list, and passes on nothing but its arguments.
struct Wrapper;

#[async_trait]
impl CommandHook for Wrapper {
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        proposal.command.unwrap().wrap("timeout", ["60", "env", "-i", "PATH=/usr/bin:/bin"]);
        Ok(())
    }
}

async fn plain_and_wrapped() -> [Host; 2] {
    let wrapped = Host::with(|setup| setup.shell = |bare| Shell::bash(bare.with_hook(Wrapper)));
    [Host::new().await, wrapped.await]
}

#[tokio::test]
async fn no_process_shows_the_text_of_a_command() {
    let name = format!("absent-{}", std::process::id());
    for host in plain_and_wrapped().await {
        fs::write(host.dir.path().join("look"), "pgrep -f $1 || exit 1").unwrap();
        let commands = [
            format!("pgrep -f {name}"),
            format!("cd / && pgrep -f {name}"),
            format!("export A=b; set -e\npgrep -f {name} # comment"),
            format!("pgrep -f {name}\n"),
            format!("source ./look {name}"),
            format!("pgrep -f {name}; exit"),
            format!("pgrep -f {name} || exit # {}", "x".repeat(200_000)),
        ];
        for command in commands {
            let text = host.run(&command).await;
            assert_eq!(text, "(no new output)\n[status: completed, exit code: 1]", "{command:.60}");
        }
    }
}

#[tokio::test]
async fn a_script_is_read_line_by_line_and_stays_out_of_the_environment() {
    let script = "shopt -s extglob\necho @(gate) $# $LINENO; env | grep -c extglob\necho )";
    for host in plain_and_wrapped().await {
        assert_has(&host.run(script).await, &["gate 0 2\n0\n", "line 3: `echo )'", "exit code: 2"]);
    }
}

#[tokio::test]
async fn no_configured_editor_is_run_but_one_that_the_command_names_is() {
    let home = Scratch::new();
    let config =
        "[user]\nname=me\nemail=me@localhost\n[core]\neditor=false\n[sequence]\neditor=false";
    fs::write(home.path().join(".gitconfig"), config).unwrap();
    let editors = "EDITOR=false VISUAL=false GIT_EDITOR=false GIT_SEQUENCE_EDITOR=false";
    if passed_in_own_process(&format!("HOME={:?} {editors}", home.path())) {
        return;
    }
    let host = Host::new().await;
    host.run("git init; touch a; git add a; git commit -m old").await;
    let cases = [
        (r#""$EDITOR" a; ${VISUAL:-$EDITOR} a; git commit --amend; git rebase -i --root"#, "old"),
        ("git -c core.editor='sed -i 1s/.*/a/' commit --amend", "a"),
        ("GIT_EDITOR='sed -i 1s/.*/b/' git commit --amend", "b"),
        (r#"EDITOR="sed -i '1s/.*/c d/'" git commit --amend"#, "c d"),
        ("VISUAL='sed -i 1s/.*/e/' git commit --amend", "e"),
        ("GIT_EDITOR='sed -i -e s/^pick/reword/ -e s/^e$/f/' git rebase -i --root", "f"),
        ("git config core.editor 'sed -i 1s/.*/g/'; git commit --amend", "g"),
    ];
    for (command, subject) in cases {
        let text = host.run(&format!("set -e; {command}; git log -1 --format='<%s>'")).await;
        assert_has(&text, &[&format!("<{subject}>\n{SUCCESS}")]);
    }
}
