//! The paths in a project that later take effect unconfined.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{DONE, Home, WORKSPACE, allowed, assert_has, refusal, run};
use crate::support::{Client, GATE, jobhost};

/// Makes `work` a repository, and then runs `more` in it, unconfined.
fn project(more: &str) -> Home {
    let home = Home::new(WORKSPACE);
    home.0.write(".gitconfig", "[user]\nname = a\nemail = a@example.com\n");
    let script = format!("cd work; git init -qb main; git commit -qm a --allow-empty; {more}");
    assert!(home.0.program("sh").args(["-ec", &script]).status().unwrap().success());
    home
}

/// A host behind `unshare`, in a user namespace with these options.
fn host_behind(home: &Home, options: &[&str]) -> Client {
    let mut command = home.0.program("unshare");
    command.args(options).arg(jobhost()).args(["mcp", "--config"]).arg(home.0.path("config"));
    Client::connect(command.current_dir(home.0.path("work")).env("TMPDIR", home.0.path("tmp")))
}

#[test]
fn they_cannot_be_changed_moved_or_replaced_with_or_without_privileges() {
    let home = project("mkdir -p .claude/worktrees etc; touch .claude/settings.json etc/mcp");
    symlink("etc/mcp", home.0.path("work/.mcp.json")).unwrap();
    let changes = [
        "echo >>.claude/settings.json",
        "touch .claude/settings.local.json",
        "mv .claude moved",
        "echo >>.mcp.json",
        "rm .mcp.json",
        "mv etc moved",
        "mkdir -p .codex; touch .codex/config.toml",
        "touch .git/hooks/pre-commit",
        "git config core.pager less",
        "ln .git/config linked",
        "mv .git moved",
    ];
    let others = ["touch etc/other .git/other", "touch .claude/worktrees/other"];
    for mut host in [home.host("any"), host_behind(&home, &["--map-user=7", "--map-group=7"])] {
        assert_eq!(allowed(&mut host, &changes), [""; 0]);
        assert_eq!(allowed(&mut host, &others), others);
        let inside = json!({ "command": "touch pre-commit", "workdir": ".git/hooks" });
        assert_has(&host.call("bash", inside), "git cannot save settings");
    }
}

#[test]
fn ordinary_git_works_and_sees_no_placeholder() {
    let home = project("");
    let steps = [
        "git switch -c side && touch a && git add -A && git commit -m side",
        "git switch main && touch b && git add -A && git commit -m main",
        "git merge --no-edit side && git branch -d side && git tag v1 && git gc",
        "touch c && git stash -u && git stash pop && git clean -fd",
        "[[ $(git ls-files) == $'a\\nb' && -z $(git status --porcelain) ]]",
    ];
    assert_eq!(allowed(&mut home.host("any"), &steps), steps);
}

#[test]
fn a_missing_one_is_held_until_the_last_job_of_any_host_is_gone() {
    let home = Home::new(WORKSPACE);
    let (mut first, mut second) = (home.host("any"), home.host("any"));
    let start = |host: &mut Client, command: String| {
        host.call("bash", json!({ "command": command, "run_in_background": true }));
    };
    start(&mut first, format!("echo $$ >~/tmp/first; {GATE}"));
    home.0.pid("tmp/first");
    start(&mut second, format!("echo $$ >~/tmp/second; {GATE}; rm gate; echo >.mcp.json"));
    home.0.pid("tmp/second");
    first.call("job_kill", json!({ "job_id": "bash-1" }));
    first.finish("bash-1");
    home.0.write("work/gate", "");
    assert_has(&second.finish("bash-1"), "exit code: 1");
    assert_eq!(fs::read_dir(home.0.path("work")).unwrap().count(), 0);
}

#[test]
fn without_namespaces_commands_are_refused_until_a_person_decides() {
    let home = Home::new(WORKSPACE);
    // The limit is that of the new namespace alone.
    let script = r#"echo 0 >/proc/sys/user/max_mnt_namespaces && exec "$@""#;
    let host = || host_behind(&home, &["--map-root-user", "sh", "-c", script, "sh"]);
    assert_has(&refusal(&mut host()), "sandbox_unprotected = true");
    home.0.write("config", &format!("{WORKSPACE}sandbox_unprotected = true"));
    assert_has(&run(&mut host(), "touch .mcp.json && ! touch ../out"), DONE);
}
