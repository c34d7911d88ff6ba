//! The `subagent` tool, with a program from the config as the agent.

use serde_json::json;

use crate::support::{Client, Scratch};

#[test]
fn the_tool_is_offered_only_with_an_agent_command() {
    let scratch = Scratch::new();
    let task = json!({ "description": "echo", "prompt": "hello " });
    let mut plain = scratch.mcp(&[]);
    let id = plain.request("tools/list", json!({}));
    let tools = plain.response(id).to_string();
    assert!(tools.contains("job_kill") && !tools.contains(r#""subagent""#));

    scratch.write(
        "config.toml",
        "agent_command = ['bash', '-c', 'cat; echo $MY_API_KEY$GH_TOKEN']\n\
         agent_pass_env = ['MY_API_KEY']",
    );
    let mut command = scratch.command(&["mcp", "--config", "config.toml"]);
    let mut client = Client::connect(command.env("MY_API_KEY", "key").env("GH_TOKEN", "token"));
    assert_eq!(client.call("subagent", task), "hello key\n[status: completed]");
    let shell = client.call("bash", json!({ "command": "echo ${MY_API_KEY-withheld}" }));
    assert!(shell.starts_with("withheld\n"), "{shell}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_depth_cap_and_a_kill_reach_across_hosts_with_stripped_environments() {
    let scratch = Scratch::new();
    scratch.write("agent.sh", include_str!("delegating-agent.sh"));
    let agent = json!(["bash", "agent.sh", env!("CARGO_BIN_EXE_jobhost")]);
    scratch.write("config.toml", &format!("agent_command = {agent}"));
    let mut client = scratch.mcp(&["--config", "config.toml"]);
    client
        .call("subagent", json!({ "description": "a", "prompt": "go", "run_in_background": true }));

    let deepest = scratch.pid("pid");
    let read = |name| std::fs::read_to_string(scratch.path(name)).unwrap();
    assert_eq!(read("depths"), "1\n2\n3\n");
    assert!(read("refusal").contains("only 3 deep"), "{}", read("refusal"));

    client.call("job_kill", json!({ "job_id": "subagent-1" }));
    assert!(client.finish("subagent-1").ends_with("[status: killed, cancelled by its owner]"));
    assert!(!std::fs::exists(format!("/proc/{deepest}")).unwrap());
}
