//! `jobhost setup` and `jobhost doctor`

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Finished, Process, Scratch};

const CODEX: &str = ".codex/config.toml";
const CLAUDE: &str = ".claude/settings.json";
const CLAUDE_STATE: &str = ".claude.json";

/// A home whose PATH has only what a test puts in `bin`, so no real client is ever run.
struct Home(Scratch);

impl Home {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new();
        for dir in [".codex", ".claude", "bin"] {
            fs::create_dir(scratch.path(dir)).unwrap();
        }
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        Self(scratch)
    }

    fn install(&self, name: &str, script: &str) {
        self.0.write(&format!("bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.0.path("bin").join(name), Permissions::from_mode(0o755)).unwrap();
    }

    fn cli(&self, args: &[&str]) -> Finished {
        Process::spawn(self.0.command(args).env("PATH", self.0.path("bin"))).finish()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path(name)).unwrap()
    }

    fn value(&self, name: &str) -> Value {
        let text = self.read(name).replace('\u{feff}', "");
        if name == CODEX {
            toml::from_str(&text).unwrap()
        } else {
            serde_json::from_str(&text).unwrap()
        }
    }
}

#[test]
fn setup_can_be_repeated_and_undone_whatever_the_style_of_the_file() {
    let styles = [
        ("codex", CODEX, "# mine\nmodel = \"x\"  # keep\n\n[mcp_servers.other]\ncommand = \"y\"\n"),
        ("codex", CODEX, "\u{feff}model = 'x'\r\n\r\n[tui]\r\nanimations = false\r\n# the end\r\n"),
        (
            "codex",
            CODEX,
            "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'ding'\n",
        ),
        ("codex", CODEX, "hooks.Stop = [{ hooks = [{ type = 'command', command = 'ding' }] }]\n"),
        ("codex", CODEX, "mcp_servers = {other = {command = 'y'}}\nhooks = {state = {}}\n"),
        ("claude", CLAUDE, "{\n    \"z\": 1.50,\n    \"a\": [1, 2]\n}\n"),
        ("claude", CLAUDE, "\u{feff}{\r\n\t\"model\": \"x\"\r\n}"),
        (
            "claude",
            CLAUDE,
            "{\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \"ding\"}]}\n    ]\n  }\n}\n",
        ),
    ];
    let home = Home::with(&[]);
    for (client, file, original) in styles {
        home.0.write(file, original);
        assert!(home.cli(&["setup", client]).success().contains("added the Stop hook"));
        let (once, stop) = (home.read(file), home.value(file)["hooks"]["Stop"].clone());
        let last = &stop.as_array().unwrap().last().unwrap()["hooks"][0]["command"];
        assert!(last.as_str().unwrap().contains("jobhost hook turn-end"), "{once}");
        assert_eq!(once.contains("\r\n"), original.contains("\r\n"));

        assert!(home.cli(&["setup", client]).success().contains("nothing changed"));
        assert_eq!(home.read(file), once);
        home.cli(&["setup", client, "--remove"]).success();
        assert_eq!(home.read(file), original);
    }
    assert!(!home.0.path(".local/share/jobhost").exists());
}

#[test]
fn a_set_up_made_by_hand_is_completed_and_keeps_its_options() {
    let by_hand = "[mcp_servers.jobs]\ncommand = 'jobhost'\nargs = ['mcp', '--session', 's']\n\
                   env_vars = ['SSH_AUTH_SOCK']\n\n[[hooks.Stop]]\n\
                   hooks = [{ command = 'jobhost hook turn-end' }, { command = 'ding' }]\n";
    let home = Home::with(&[(CODEX, by_hand)]);
    home.cli(&["setup", "codex"]).success();
    let (text, file) = (home.read(CODEX), home.value(CODEX));
    let server = &file["mcp_servers"]["jobs"];
    assert_eq!([&server["args"][2], &server["args"][3]], ["s", "--wake-command"]);
    assert_eq!(server["env_vars"], json!(["SSH_AUTH_SOCK", "CODEX_HOME", "JOBHOST_STATE_DIR"]));
    assert_eq!(file["hooks"]["Stop"][0]["hooks"], json!([{ "command": "ding" }]));
    assert_eq!(text.matches("hook turn-end").count(), 1, "{text}");
}

#[test]
fn comments_stay_under_the_table_that_they_were_written_in() {
    let home = Home::with(&[]);
    for original in [
        "# model = 'x'\n",
        "model = 'x'\r\n\r\n# effort = 'high'\r\n",
        "[mcp_servers.a]\ncommand = 'y'\n# args = []\n\n[tui]\nx = 1\n# y = 2\n\n",
    ] {
        home.0.write(CODEX, original);
        home.cli(&["setup", "codex"]).success();
        assert!(home.read(CODEX).starts_with(original), "{}", home.read(CODEX));
        home.cli(&["setup", "codex", "--remove"]).success();
        assert_eq!(home.read(CODEX), original);
    }
    let ours = "[mcp_servers.jobs]\ncommand = 'jobhost'\n\n# b = 2\n\n[mcp_servers.jobs.env]\n";
    home.0.write(CODEX, &format!("# a = 1\n\n{ours}\n[tui]\n"));
    home.cli(&["setup", "codex", "--remove"]).success();
    assert_eq!(home.read(CODEX), "# a = 1\n\n# b = 2\n\n[tui]\n");
}

#[test]
fn a_config_file_given_in_one_word_is_checked_and_replaced() {
    let entry = "[mcp_servers.jobs]\ncommand = 'jobhost'\nargs = ['mcp', '--config=gone.toml']\n";
    let home = Home::with(&[(CODEX, entry), ("my.toml", "")]);
    assert!(home.cli(&["doctor"]).stdout.contains("config file gone.toml"));
    home.cli(&["setup", "codex", "--config", "my.toml"]).success();
    let text = home.read(CODEX);
    assert!(text.contains("my.toml") && !text.contains("gone.toml"), "{text}");
}

#[test]
fn a_file_that_cannot_be_edited_is_named_and_nothing_changes() {
    let cases = [
        ("codex", CODEX, "model = \n", "line 1"),
        ("codex", CODEX, "hooks = 3\n", "hooks.UserPromptSubmit"),
        ("codex", CODEX, "[mcp_servers.jobs]\ncommand = 'careers'\n", "not jobhost"),
        ("claude", CLAUDE, "{\"a\": 1,}", "line 1"),
        ("claude", CLAUDE, "{\"hooks\": {\"Stop\": {}}}", "hooks.Stop"),
        ("claude", CLAUDE, "{\"hooks\": {\"Stop\": [], \"Stop\": []}}", "\"Stop\" twice"),
        ("claude", CLAUDE_STATE, "[]", "object"),
    ];
    for (client, file, text, cause) in cases {
        let home = Home::with(&[(file, text)]);
        let complaint = home.cli(&["setup", client]).failure();
        assert!(complaint.contains(file) && complaint.contains(cause), "{complaint}");
        assert_eq!(home.read(file), text);
        let exists = |name: &&str| home.0.path(name).exists();
        assert_eq!([CODEX, CLAUDE, CLAUDE_STATE, ".local"].into_iter().filter(exists).count(), 1);
    }
}

#[test]
fn a_linked_file_stays_a_link_with_its_mode() {
    let home = Home::with(&[("dotfile.toml", "")]);
    fs::set_permissions(home.0.path("dotfile.toml"), Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfile.toml", home.0.path(CODEX)).unwrap();
    home.cli(&["setup", "codex"]).success();
    assert!(home.0.path(CODEX).is_symlink() && home.read("dotfile.toml").contains("jobhost"));
    assert_eq!(home.0.path(CODEX).metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn claude_code_adds_the_server_itself_where_it_is_installed() {
    let home = Home::with(&[("my.toml", "")]);
    home.install("claude", r#"echo "$@" >>calls"#);
    home.cli(&["setup", "claude", "--config", "my.toml"]).success();
    let calls = home.read("calls");
    let entry = calls.strip_prefix("mcp add-json --scope user jobs ").unwrap();
    let entry: Value = serde_json::from_str(entry).unwrap();
    assert_eq!(entry["args"], json!(["mcp", "--config", home.0.path("my.toml")]));
    assert!(!home.0.path(CLAUDE_STATE).exists());
}

#[test]
fn a_program_in_a_cache_is_copied_to_where_it_lasts() {
    let home = Home::with(&[]);
    let cached = home.0.path(".npm/_npx/1f/jobhost");
    fs::create_dir_all(cached.parent().unwrap()).unwrap();
    // By another process, since a file that a forking process has open for writing cannot be run.
    let mut copy = std::process::Command::new("cp");
    assert!(copy.arg(env!("CARGO_BIN_EXE_jobhost")).arg(&cached).status().unwrap().success());
    let run = |program: &str, args: &[&str]| {
        let mut command = std::process::Command::new(program);
        let output = command.args(args).env_clear().env("HOME", home.0.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    run(cached.to_str().unwrap(), &["setup", "claude"]);
    fs::remove_dir_all(home.0.path(".npm")).unwrap();
    assert!(!home.read(CLAUDE).contains("_npx"));
    run(
        home.value(CLAUDE_STATE)["mcpServers"]["jobs"]["command"].as_str().unwrap(),
        &["--version"],
    );
}

#[test]
fn doctor_names_what_keeps_a_client_from_being_woken() {
    let home = Home::with(&[]);
    let assert_finds = |problem: &str| {
        let Finished { stdout, code, .. } = home.cli(&["doctor"]);
        assert!(stdout.contains(problem) && code == Some(1), "{stdout}");
    };
    assert!(home.cli(&["doctor"]).success().contains("run `jobhost setup codex`"));

    home.cli(&["setup", "claude"]).success();
    assert!(home.cli(&["doctor"]).success().contains("through hooks"));
    let settings = home.read(CLAUDE);
    home.0.write(CLAUDE, &settings.replace("StopFailure", "Notification"));
    assert_finds("lacks the hooks StopFailure");
    home.0.write(CLAUDE, &settings.replacen('{', "{\"disableAllHooks\": true,", 1));
    assert_finds("disableAllHooks");
    home.0.write(CLAUDE, &settings);

    home.cli(&["setup", "codex"]).success();
    assert_finds("there is no program codex");
    home.install("codex", "");
    assert_finds("trust the hooks");
    let trust = |event| format!("[hooks.state.'/h/config.toml:{event}:0']\ntrusted_hash = 'a'\n");
    let trusted = ["user_prompt_submit:0", "user_prompt_submit:1", "stop:0"].map(trust).concat();
    home.0.write(CODEX, &(home.read(CODEX) + &trusted));
    assert!(home.cli(&["doctor"]).success().contains("through hooks and `codex`"));
}

#[test]
fn doctor_asks_each_running_host() {
    let home = Home::with(&[("woken.toml", "wake_command = ['true']\nsandbox = 'off'")]);
    let _woken = home.0.mcp(&["--session", "woken", "--config", "woken.toml"]);
    let report = home.cli(&["doctor"]).success();
    assert!(report.contains("Host woken: ") && report.contains("ok    waking"), "{report}");
    assert!(report.contains("none, as sandbox is \"off\""), "{report}");

    let _unwoken = home.0.mcp(&[]);
    let Finished { stdout, code, .. } = home.cli(&["doctor"]);
    assert!(stdout.contains("FAIL  waking") && code == Some(1), "{stdout}");
}
