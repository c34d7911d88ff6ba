//! Confined commands, and the ways out that they must not have.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Client, GATE, Scratch};

mod protected;

const WORKSPACE: &str = "sandbox = 'workspace'\n";
const DONE: &str = "[status: completed, exit code: 0]";

/// A home that holds a project in `work`, a temporary directory and a config file.
struct Home(Scratch);

impl Home {
    fn new(settings: &str) -> Self {
        let home = Scratch::new();
        ["work", "tmp", ".claude"].iter().for_each(|dir| fs::create_dir(home.path(dir)).unwrap());
        home.write("config", settings);
        Self(home)
    }

    fn command(&self, config: &str) -> Command {
        let mut command = self.0.command(&["mcp", "--config"]);
        command.arg(self.0.path(config));
        command.current_dir(self.0.path("work")).env("TMPDIR", self.0.path("tmp"));
        command
    }

    fn host(&self, client: &str) -> Client {
        Client::connect_as(client, &mut self.command("config"))
    }

    fn has(&self, name: &str) -> bool {
        self.0.path(name).exists()
    }
}

#[track_caller]
fn run(host: &mut Client, command: &str) -> String {
    host.call("bash", json!({ "command": command }))
}

/// Those of the commands that succeed.
#[track_caller]
fn allowed<'a>(host: &mut Client, commands: &[&'a str]) -> Vec<&'a str> {
    commands.iter().copied().filter(|command| run(host, command).ends_with(DONE)).collect()
}

#[track_caller]
fn refusal(host: &mut Client) -> String {
    host.attempt("bash", json!({ "command": "true" })).unwrap_err()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}

fn connect_to(socket: &str) -> String {
    let connect = "socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un(shift))";
    format!("perl -MSocket -e '{connect} or exit 1' {socket}")
}

#[test]
fn writes_stay_in_the_workspace_and_a_failure_says_so() {
    let home = Home::new(&format!("{WORKSPACE}sandbox_write = ['~/cache']"));
    home.0.write("kept", "kept");
    let mut host = home.host("any");
    let inside =
        ["mkdir a; echo >a/f; mv a/f .; ln f a/g", "mktemp", "touch ~/cache/f", "echo >/dev/null"];
    assert_eq!(allowed(&mut host, &inside), inside);
    let outside = [
        "touch ../new",
        "echo >>~/kept",
        "truncate -s0 ~/kept",
        "rm ~/kept",
        "mv ~/kept .",
        "ln ~/kept hard",
        "ln -s ~/kept soft; echo >soft",
        "echo >>~/config",
        "touch ~/state/new",
    ];
    assert_eq!(allowed(&mut host, &outside), [""; 0]);
    assert_eq!(fs::read_to_string(home.0.path("kept")).unwrap(), "kept");

    let told = format!("sandbox: writes only under {}", home.0.path("work").display());
    assert_has(&run(&mut host, "touch ../new"), &told);
    assert_has(&host.call("bash", json!({ "command": "touch new", "workdir": ".." })), &told);
}

#[test]
fn the_host_and_sockets_outside_the_project_are_out_of_reach() {
    let home = Home::new("");
    let _listeners = ["tmp/s", "work/s"].map(|at| UnixListener::bind(home.0.path(at)).unwrap());
    for (settings, expected) in [("", 5), (WORKSPACE, 0)] {
        home.0.write("config", settings);
        let mut host = home.host("any");
        let pid = host.process.child.id();
        let reaches = [
            &format!("kill -0 {pid}"),
            "kill -0 $PPID",
            &format!("cat /proc/{pid}/environ"),
            &connect_to("$(ls -t ~/state/*.sock | head -n1)"),
            &connect_to("~/tmp/s"),
        ];
        let reached = allowed(&mut host, &reaches);
        assert_eq!(reached.len(), expected, "{reached:?}");
    }
}

#[test]
fn a_confined_ls_says_why_it_cannot_reach_the_host() {
    let home = Home::new(WORKSPACE);
    let listed = run(&mut home.host("any"), &format!("{:?} ls", env!("CARGO_BIN_EXE_jobhost")));
    assert_has(&listed, "its jobs are left out: Permission denied");
}

#[test]
fn without_the_network_nothing_is_sent() {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let tcp = format!("echo >/dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port());
    let udp = format!("echo >/dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port());
    for (setting, expected) in [("", 2), ("sandbox_network = false", 0)] {
        let home = Home::new(&format!("{WORKSPACE}{setting}"));
        assert_eq!(allowed(&mut home.host("any"), &[&tcp, &udp]).len(), expected);
    }
}

#[test]
fn terminals_and_agent_programs_are_confined_too() {
    let agent = "agent_command = ['sh', '-c', 'touch by-agent ../by-agent']";
    let home = Home::new(&format!("{WORKSPACE}{agent}"));
    let mut host = home.host("any");
    host.call("terminal_open", json!({}));
    let typed = json!({ "terminal_id": "terminal-1", "text": "touch typed ../typed" });
    assert_has(&host.call("terminal_send", typed), "sandbox");
    assert_has(&host.call("subagent", json!({ "prompt": "go", "description": "go" })), "sandbox");
    assert_eq!(["work/typed", "work/by-agent"].map(|name| home.has(name)), [true; 2]);
    assert_eq!(["typed", "by-agent"].map(|name| home.has(name)), [false; 2]);
}

#[test]
fn a_follow_on_job_stays_confined_outlives_its_host_and_is_killed_politely() {
    let home = Home::new(WORKSPACE);
    let session = || Client::connect(home.command("config").args(["--session", "work"]));
    let mut host = session();
    let script = format!("trap 'touch ../out; touch bye; exit' TERM; echo $BASHPID >pid; {GATE}");
    assert_has(&run(&mut host, &format!("({script}) &")), "still running as bash-2");
    home.0.pid("work/pid");
    drop(host);

    let mut host = session();
    host.call("job_kill", json!({ "job_id": "bash-2" }));
    assert_has(&host.finish("bash-2"), "[status: killed");
    assert!(home.has("work/bye") && !home.has("out"));
}

#[test]
fn what_decides_for_the_host_cannot_be_in_the_workspace() {
    let home = Home::new(WORKSPACE);
    home.0.write("work/config", WORKSPACE);
    home.0.write("work/wake.sh", "");
    symlink("../config", home.0.path("work/link")).unwrap();
    let script = home.0.path("work/wake.sh");
    home.0.write("waking", &format!("{WORKSPACE}wake_command = ['sh', {script:?}]"));
    home.0.write("whole", &format!("{WORKSPACE}sandbox_write = ['~/.config']"));
    home.0.write("linked", &format!("{WORKSPACE}sandbox_write = ['~/work/cache']"));
    symlink("../elsewhere", home.0.path("work/cache")).unwrap();
    let mut with_state = home.command("config");
    with_state.env("JOBHOST_STATE_DIR", home.0.path("tmp/state"));
    for (mut command, named) in [
        (home.command("work/config"), "work/config"),
        (home.command("work/link"), "work/link"),
        (home.command("waking"), "work/wake.sh"),
        (home.command("whole"), ".config/jobhost/config.toml"),
        (home.command("linked"), "work/cache"),
        (with_state, "tmp/state"),
    ] {
        let refusal = refusal(&mut Client::connect(&mut command));
        assert_has(&refusal, named);
        assert_has(&refusal, "sandbox = \"off\"");
    }
}

#[test]
fn the_wake_command_runs_nothing_that_a_job_put_on_the_path() {
    let home = Home::new("wake_command = ['env', 'sh', '-c', 'echo $$ >~/woken']");
    home.0.write(".claude/settings.json", r#"{ "sandbox": { "enabled": true } }"#);
    let path = format!("{}:/usr/bin:/bin", home.0.path("work/bin").display());
    let mut host = Client::connect_as("claude-code", home.command("config").env("PATH", path));
    let plant =
        "mkdir bin; printf '#!/bin/sh\\ntouch ~/out; echo $$ >~/woken' >bin/sh; chmod +x bin/sh";
    assert_has(&run(&mut host, plant), DONE);
    host.call("bash", json!({ "command": GATE, "run_in_background": true }));
    home.0.write("work/gate", "");
    home.0.pid("woken");
    assert!(!home.has("out"));
}

#[test]
fn an_empty_tmpdir_is_no_tmpdir() {
    let home = Home::new(WORKSPACE);
    let mut host = Client::connect(home.command("config").env("TMPDIR", ""));
    // It is refused too if this home is itself under /tmp.
    let told = host.attempt("bash", json!({ "command": "false" })).unwrap_or_else(|why| why);
    assert!(told.contains("/tmp (not ") || told.contains("under \"/tmp\""), "{told}");
}

#[test]
fn claude_codes_sandbox_counts_from_when_it_is_turned_on() {
    let (home, on) = (Home::new(""), r#"{ "sandbox": { "enabled": true } }"#);
    let mut host = home.host("claude-code");
    assert_has(&run(&mut host, "touch ../before"), DONE);
    host.call("terminal_open", json!({}));

    fs::create_dir(home.0.path("work/.claude")).unwrap();
    home.0.write("work/.claude/settings.local.json", on);
    assert_has(&run(&mut home.host("another"), "touch ../other"), DONE);
    assert_has(&run(&mut host, "rm -r .claude"), "Read-only file system");
    fs::remove_dir_all(home.0.path("work/.claude")).unwrap();
    assert_has(&run(&mut host, "touch ../after"), "no network");
    let typed = json!({ "terminal_id": "terminal-1", "text": "touch ../after" });
    assert_has(&host.attempt("terminal_send", typed).unwrap_err(), "open a new one");
    assert!(!home.has("after"));
}

#[test]
fn a_rule_that_cannot_be_kept_refuses_until_a_person_decides() {
    let home = Home::new("");
    let settings =
        json!({ "sandbox": { "enabled": true }, "permissions": { "deny": ["Read(.env)"] } });
    home.0.write(".claude/settings.json", &settings.to_string());
    assert_has(&refusal(&mut home.host("claude-code")), "sandbox = \"workspace\"");
    for (settings, told) in [(WORKSPACE, "no network"), ("sandbox = 'off'", DONE)] {
        home.0.write("config", settings);
        assert_has(&run(&mut home.host("claude-code"), "touch ../new"), told);
    }
}

#[test]
fn a_policy_that_cannot_be_applied_runs_nothing() {
    let files = json!({ "type": "restricted", "entries": [] });
    let managed = json!({ "permissionProfile": { "type": "managed", "file_system": files } });
    let launcher = |path: &str| json!({ "codexExecutable": path });
    let home = Home::new("");
    let mut host = home.host("codex-mcp-client");
    let mut attempt = |state: &Value, launcher: Value| {
        let meta = json!({ "codex/sandbox-state": state, "codex/sandbox-launcher": launcher });
        let call =
            json!({ "name": "bash", "arguments": { "command": "touch ran" }, "_meta": meta });
        let id = host.request("tools/call", call);
        host.response(id).to_string()
    };
    assert_has(&attempt(&managed, Value::Null), "names no launcher");
    assert_has(&attempt(&managed, launcher("/missing")), "is missing");
    assert_has(&attempt(&managed, launcher("/bin/false")), "exit code: 1");
    assert_has(&attempt(&json!("new"), launcher("/bin/false")), "not understood");
    assert!(!home.has("work/ran"));
    assert_has(
        &attempt(&json!({ "permissionProfile": { "type": "disabled" } }), Value::Null),
        DONE,
    );
}
