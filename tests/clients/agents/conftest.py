"""The `agent` fixture. A test that is for one client only asks for `claude`, `codex` or `opencode`."""

import contextlib
import os
import signal
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from drivers import Agent, Claude, Codex, OpenCode
from model import Model


def in_scratch_home(kind: type[Agent]) -> Iterator[Agent]:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "these must have no network"
    # Codex wants its home outside /tmp.
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as home, Model() as model:
        agent = kind(Path(home), model)
        yield agent
        for window in agent.tmux("list-sessions", "-F#S:").split():
            print(agent.tmux("capture-pane", "-pt", window).strip())
        for pid in agent.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        model.shutdown()


@pytest.fixture(params=[Claude, Codex])
def agent(request: pytest.FixtureRequest) -> Iterator[Agent]:
    yield from in_scratch_home(request.param)


@pytest.fixture
def claude() -> Iterator[Agent]:
    yield from in_scratch_home(Claude)


@pytest.fixture
def codex() -> Iterator[Agent]:
    yield from in_scratch_home(Codex)


@pytest.fixture
def opencode() -> Iterator[Agent]:
    yield from in_scratch_home(OpenCode)
