"""What the model is really sent by Claude Code and by Codex. Run this with `.ci/clients agents`."""

import contextlib
import json
import os
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from drivers import Agent, Claude, Codex, eventually
from model import Model


@pytest.fixture(params=[Claude, Codex])
def agent(request: pytest.FixtureRequest) -> Iterator[Agent]:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "these must have no network"
    # Codex wants its home outside /tmp.
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as home, Model() as model:
        agent = request.param(Path(home), model)
        yield agent
        for window in agent.tmux("list-sessions", "-F#S:").split():
            print(agent.tmux("capture-pane", "-pt", window).strip())
        for pid in agent.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        model.shutdown()


def start(agent: Agent, gate: str) -> str:
    command = f"until [ -e {gate} ]; do sleep 0.1; done; echo $((6 * 7))"
    return agent.model.call("bash", command=command, run_in_background=True)


def release(agent: Agent, gate: str) -> None:
    (agent.work / gate).touch()
    eventually(lambda: not any(f"-e {gate} " in line for line in agent.processes().values()))


def notices(news: str, job: str) -> int:
    return news.count(f"background job {job} (bash: ")


def stays_idle(agent: Agent) -> bool:
    time.sleep(5)
    return agent.model.steps.empty()


def await_nothing_left(agent: Agent) -> None:
    ours = ("jobhost", "jobs-", "sleep", "until")
    eventually(lambda: not any(word in line for line in agent.processes().values() for word in ours))
    assert not list((agent.home / ".local/state/jobhost").iterdir())


def test_a_headless_run_is_told_once_reads_and_leaves_nothing(agent: Agent) -> None:
    model, window = agent.model, agent.open(agent.headless)
    model.listen()
    assert "do not poll" in json.dumps(model.step.body)
    start(agent, "built")
    model.call("bash", command="setsid sleep 600 & wait", run_in_background=True)
    release(agent, "built")
    after_long_result = model.call("bash", command="seq 100000") + model.call("job_list")
    assert notices(after_long_result, "bash-1") == 1
    assert r"42\n[status: completed, exit code: 0]" in model.call("job_output", job_id="bash-1")
    model.end_turn()
    eventually(lambda: "exited with 0" in window.screen())
    await_nothing_left(agent)


def test_an_idle_agent_is_woken_three_times_and_again_after_a_person_types(agent: Agent) -> None:
    model, window = agent.model, agent.converse()
    for job in ("bash-1", "bash-2", "bash-3"):
        start(agent, job)
        model.end_turn()
        assert stays_idle(agent)
        release(agent, job)
        assert notices(model.listen(), job) == 1
        read = model.call("job_output", job_id=job)
        assert r"42\n[status" in read
        assert notices(read, job) == 0

    start(agent, "bash-4")
    model.end_turn()
    release(agent, "bash-4")
    assert stays_idle(agent)
    window.type("go on")
    assert notices(model.listen(), "bash-4") == 1

    start(agent, "bash-5")
    start(agent, "never")
    model.end_turn()
    release(agent, "bash-5")
    assert notices(model.listen(), "bash-5") == 1
    model.end_turn()
    assert stays_idle(agent)
    window.type("/quit")
    await_nothing_left(agent)


def test_each_conversation_has_its_own_jobs_and_no_needless_turn(agent: Agent) -> None:
    model = agent.model
    agent.converse()
    start(agent, "first")
    model.end_turn()

    agent.converse()
    assert "started background job bash-1" in start(agent, "second")
    release(agent, "second")
    assert stays_idle(agent)
    assert notices(model.call("job_list"), "bash-1") == 1
    model.end_turn()
    assert stays_idle(agent)

    release(agent, "first")
    assert "-e first" in model.listen()
    assert "-e second" not in json.dumps(model.step.body)


def test_an_interrupt_loses_nothing_and_repeats_nothing(agent: Agent) -> None:
    model, window = agent.model, agent.converse()
    start(agent, "built")
    model.call("bash", command="echo once")
    model.step.answers.put(("job_output", {"job_id": "bash-1", "wait": True}))
    time.sleep(1)
    window.press("Escape", "C-u")
    release(agent, "built")
    window.type("go on")
    assert notices(model.listen(), "bash-1") == 1
    read = model.call("job_output", job_id="bash-1")
    assert r"42\n[status" in read
    assert "once" not in read
