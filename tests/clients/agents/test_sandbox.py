"""What commands can do under each client's own sandbox. Run this with `.ci/clients agents`."""

import json
import re
import sys

import pytest
from drivers import Agent
from model import Model

WRITE = "--sandbox workspace-write"
ONLINE = f"{WRITE} -c sandbox_workspace_write.network_access=true"
DONE = "exit code: 0"
SERVE = f"{sys.executable} -um http.server --bind 127.0.0.1"


def begin(agent: Agent, flags: str = "") -> Model:
    agent.open(f"{agent.headless} {flags}")
    agent.model.listen()
    return agent.model


def configure(agent: Agent, settings: str) -> None:
    file = agent.home / ".config/jobhost/config.toml"
    file.parent.mkdir(parents=True)
    file.write_text(settings)


def fetch(port: int) -> str:
    return f"for _ in $(seq 50); do echo >/dev/tcp/127.0.0.1/{port} && echo $((6 * 7))up && break; sleep 0.1; done"


def assert_only_the_project_is_writable(agent: Agent) -> None:
    (agent.work / "inner").mkdir()
    assert DONE in agent.model.call("bash", command="touch permitted", workdir="inner")
    assert "sandbox: writes only under" in agent.model.call("bash", command="touch ~/forbidden")
    agent.model.call("terminal_open")
    assert "sandbox: " in agent.model.call("terminal_send", terminal_id="terminal-1", text="touch typed ~/forbidden")
    assert (agent.work / "typed").exists()
    assert (agent.work / "inner/permitted").exists()
    assert not (agent.home / "forbidden").exists()


def test_claude_codes_sandbox_confines_commands(claude: Agent) -> None:
    file = claude.home / ".claude/settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"sandbox": {"enabled": True}}))
    model = begin(claude)
    assert_only_the_project_is_writable(claude)
    assert "no network" in model.call("bash", command=f"echo >/dev/tcp/127.0.0.1/{model.server_port}")


def test_codexs_sandbox_confines_commands(codex: Agent) -> None:
    begin(codex, WRITE)
    assert_only_the_project_is_writable(codex)


def test_a_read_only_codex_writes_nothing(codex: Agent) -> None:
    reply = begin(codex, "--sandbox read-only").call("bash", command="echo $((6 * 7))up; touch here ~/there")
    assert "42up" in reply
    assert "sandbox: no writes" in reply
    assert not (codex.work / "here").exists()
    assert not (codex.home / "there").exists()


@pytest.mark.parametrize("flags", ["--sandbox danger-full-access", f"{ONLINE} --add-dir ~/more"])
def test_the_workspace_holds_on_top_of_codex(codex: Agent, flags: str) -> None:
    (codex.home / "more").mkdir()
    configure(codex, 'sandbox = "workspace"\nsandbox_network = false')
    model = begin(codex, flags)
    assert_only_the_project_is_writable(codex)
    assert DONE not in model.call("bash", command="touch ~/more/file")
    assert DONE not in model.call("bash", command=f"echo >/dev/tcp/127.0.0.1/{model.server_port}")


def test_the_host_is_out_of_reach_where_codex_would_allow_it(codex: Agent) -> None:
    configure(codex, "")
    model = begin(codex, f"{ONLINE} --add-dir ~")
    [socket] = (codex.home / ".local/state/jobhost").glob("*.sock")
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{socket}')"
    codex.run(sys.executable, "-c", connect)
    assert DONE in model.call("bash", command="touch ~/permitted")
    for command in (f'{sys.executable} -c "{connect}"', "echo >>~/.config/jobhost/config.toml", "mv ~/.config ~/old"):
        assert "sandbox: writes only" in model.call("bash", command=command)


def test_a_server_left_running_can_be_reached_and_is_stopped_politely(codex: Agent) -> None:
    model = begin(codex, ONLINE)
    model.call("exec_command", cmd=f"{SERVE} 8001 & {fetch(8001)}")
    assert "42up" not in model.call("exec_command", cmd=fetch(8001))
    model.call("exec_command", cmd=f"{SERVE} 8002", yield_time_ms=1000)
    assert "42up" in model.call("exec_command", cmd=fetch(8002))

    reply = model.call("bash", command=f"(trap 'sleep 0.5; touch bye' TERM; {SERVE} 8003 & wait) & exit 3")
    assert "exit code: 3" in reply
    [job] = re.findall(r"still running as (bash-\d+)", reply)
    assert "42up" in model.call("bash", command=fetch(8003))
    assert "42up" in model.call("exec_command", cmd=fetch(8003))
    assert "status: killed" in model.call("job_kill", job_id=job, wait=True)
    assert (codex.work / "bye").exists()
    assert not any("8003" in line for line in codex.processes().values())


def test_without_the_network_neither_shell_can_serve(codex: Agent) -> None:
    model = begin(codex, WRITE)
    assert "PermissionError" in model.call("exec_command", cmd=f"{SERVE} 8001")
    reply = model.call("bash", command=f"{SERVE} 8001")
    assert "PermissionError" in reply
    assert "no network" in reply


def test_follow_on_jobs_end_and_terminals_take_an_interrupt_under_codex(codex: Agent) -> None:
    model = begin(codex, WRITE)
    assert "still running as bash-2" in model.call("bash", command="(until [ -e gate ]; do sleep 0.1; done) &")
    (codex.work / "gate").touch()
    assert "status: completed" in model.call("job_output", job_id="bash-2", wait=True)

    model.call("terminal_open")
    model.call("terminal_send", terminal_id="terminal-1", text="echo $((6 * 7))up; sleep 100", until="42up")
    assert "exit code: 130" in model.call("terminal_send", terminal_id="terminal-1", text="\x03", submit=False)
    assert "waiting for input" in model.call("terminal_send", terminal_id="terminal-1", text="read -p name:")
    assert "status: killed" in model.call("job_kill", job_id="terminal-1", wait=True)
    assert [entry.name for entry in codex.work.iterdir()] == ["gate"]
