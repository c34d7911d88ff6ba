"""What the model is really sent by Claude Code and by Codex. Run this with `.ci/clients agents`."""

import json
import time

from drivers import Agent, Codex, eventually
from model import PATIENCE


def start(agent: Agent, gate: str, then: str = "echo $((6 * 7))", **arguments: object) -> str:
    command = f"until [ -e {gate} ]; do sleep 0.1; done; rm {gate}; {then}"
    return agent.model.call("bash", command=command, run_in_background=True, **arguments)


def release(agent: Agent, gate: str) -> None:
    (agent.work / gate).touch()
    eventually(lambda: not (agent.work / gate).exists())
    time.sleep(1)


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
    assert "Nothing can wake you" in start(agent, "built")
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
        wake = model.listen()
        assert notices(wake, job) == 1
        assert ("your last wake" in wake) == (job == "bash-3")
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
    if isinstance(agent, Codex):
        window.type("go on")
    assert notices(model.listen(), "bash-1") == 1
    read = model.call("job_output", job_id="bash-1")
    assert r"42\n[status" in read
    assert "once" not in read
    model.end_turn()
    assert stays_idle(agent)


def test_an_alert_wakes(agent: Agent) -> None:
    model = agent.model
    agent.converse()
    start(agent, "broken", then="echo Trace$((6 * 7))back; sleep 600", notify_on="Trace..back")
    model.end_turn()
    assert stays_idle(agent)
    release(agent, "broken")
    assert "needs attention" in model.listen()
    assert "Trace42back" in model.call("job_output", job_id="bash-1")


def test_a_wake_comes_after_an_api_error(agent: Agent) -> None:
    model = agent.model
    window = agent.converse()
    start(agent, "built")
    # Claude Code tries a request again in a few other forms.
    while not model.steps.empty() or "scripted failure" not in window.screen():
        model.step.answers.put(400)
        if not stays_idle(agent):
            model.listen()
    release(agent, "built")
    assert notices(model.listen(), "bash-1") == 1


def test_a_wake_comes_after_an_interrupt(claude: Agent) -> None:
    """Codex holds back its queue after one, so there the notice comes with the next prompt."""
    window = claude.converse()
    for job in ("bash-1", "bash-2"):
        start(claude, job)
        window.press("Escape")
        assert stays_idle(claude)
        release(claude, job)
        assert notices(claude.model.listen(), job) == 1
        assert "cancelled call" not in claude.model.call("job_output", job_id=job)


def test_claude_code_wakes_with_no_hooks(claude: Agent) -> None:
    model, file = claude.model, claude.home / ".claude/settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"hooks": {}}))
    claude.converse()
    assert "bash-1" in start(claude, "built")
    model.end_turn()
    assert stays_idle(claude)
    release(claude, "built")
    assert notices(model.listen(), "bash-1") == 1
    read = model.call("job_output", job_id="bash-1")
    assert r"42\n[status" in read
    assert notices(read, "bash-1") == 0

    model.call("bash", command="sleep 3", run_in_background=True)
    assert "exit code: 0" in model.call("job_output", job_id="bash-2", wait=True)
    model.end_turn()
    assert stays_idle(claude), "an ending that was read has cost a turn"


def test_a_subagent_takes_no_notice_and_leaves_its_jobs_to_its_parent(claude: Agent) -> None:
    model = claude.model
    claude.converse()
    start(claude, "built")
    # The subagent runs in the background, so its first request and its parent's next come in any order.
    model.call("Agent", description="look", prompt="look around")
    steps = [model.step, model.steps.get(timeout=PATIENCE)]
    parent, model.step = sorted(steps, key=lambda step: "look around" in step.news)
    release(claude, "built")
    heard = model.call("job_list") + model.call("job_output", job_id="bash-1")
    assert r"42\n[status" in heard
    assert notices(heard, "bash-1") == 0
    assert "Nothing can wake you" in start(claude, "left")
    model.end_turn()
    time.sleep(3)

    model.step = parent
    assert notices(model.call("job_list"), "bash-1") == 1
    assert r"42\n[status" in model.call("job_output", job_id="bash-1")
    model.end_turn()
    assert stays_idle(claude)
    release(claude, "left")
    assert notices(model.listen(), "bash-2") == 1


def test_opencode_is_woken_through_the_plugin(opencode: Agent) -> None:
    model, window = opencode.model, opencode.converse()
    for job in ("bash-1", "bash-2"):
        assert "Nothing can wake you" not in start(opencode, job)
        if job == "bash-1":
            model.end_turn()
        else:
            window.press("Escape", "Escape")
        assert stays_idle(opencode)
        release(opencode, job)
        assert notices(model.listen(), job) == 1
        assert r"42\n[status" in model.call("job_output", job_id=job)
    assert r"4000\n[status" in model.call("bash", command="seq 4000")
