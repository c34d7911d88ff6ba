"""`jobhost mcp` through the official Python SDK, which starts it on pipes."""

import contextlib
import os
import signal
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.shared.dispatcher import ProgressFnT

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("revision", ["2025-06-18", "2025-11-25", "2026-07-28"])]

UNTIL_GO = "until [ -e go ]; do sleep 0.01; done"
DONE = "[status: completed, exit code: 0]"


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@dataclass
class Host:
    session: ClientSession
    later: list[str] = field(default_factory=list)
    """The blocks that followed the first of each result, but for the advice on wakes."""

    async def call(self, tool: str, on_progress: ProgressFnT | None = None, **arguments: object) -> str:
        result = await self.session.call_tool(tool, arguments, progress_callback=on_progress)
        first, *rest = (block.text for block in result.content if block.type == "text")
        self.later += [block for block in rest if "Nothing can wake you" not in block]
        return f"error: {first}" if result.is_error else first

    async def start(self, command: str) -> str:
        return await self.call("bash", command=command, run_in_background=True)

    async def ended(self) -> None:
        while "running" in await self.call("job_list"):
            await anyio.sleep(0.01)


@contextlib.asynccontextmanager
async def connect(revision: str, home: Path) -> AsyncIterator[Host]:
    args = ["-c", "echo $$ >host; exec jobhost mcp"]
    server = StdioServerParameters(command="sh", args=args, cwd=home, env={"HOME": str(home)})
    with anyio.fail_after(60):
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            if revision < "2026":
                # `initialize` always asks for the last revision that has a handshake.
                hello = types.InitializeRequestParams(
                    protocol_version=revision,
                    capabilities=types.ClientCapabilities(),
                    client_info=types.Implementation(name="python-sdk", version="0"),
                )
                session.adopt(await session.send_request(types.InitializeRequest(params=hello), types.InitializeResult))
                await session.send_notification(types.InitializedNotification())
            else:
                await session.discover()
            assert session.protocol_version == revision
            yield Host(session)


async def test_describes_itself(revision: str, tmp_path: Path) -> None:
    async with connect(revision, tmp_path) as host:
        assert "job_output" in (host.session.instructions or "")
        hints = {tool.name: tool.annotations for tool in (await host.session.list_tools()).tools}
        assert {name for name, hint in hints.items() if hint and hint.read_only_hint} >= {"job_output", "job_list"}
        assert {name for name, hint in hints.items() if hint and hint.destructive_hint} >= {"bash", "job_kill"}


async def test_a_notice_rides_once_and_errors_are_results(revision: str, tmp_path: Path) -> None:
    async with connect(revision, tmp_path) as host:
        assert await host.start("echo built") == "started background job bash-1"
        await host.ended()
        assert (await host.call("job_output", job_id="bash-9")).startswith("error: ")
        assert await host.call("job_output", job_id="bash-1") == f"built\n{DONE}"
        [notice] = host.later
        assert notice.startswith("background job bash-1 ")


async def test_calls_run_side_by_side(revision: str, tmp_path: Path) -> None:
    async def blocked(number: int) -> None:
        assert await host.call("bash", command=f"{UNTIL_GO}; echo {number}") == f"{number}\n{DONE}"

    async with connect(revision, tmp_path) as host, anyio.create_task_group() as calls:
        for number in range(5):
            calls.start_soon(blocked, number)
        await anyio.wait_all_tasks_blocked()
        await host.call("bash", command="touch go")


async def test_a_long_wait_sends_progress(revision: str, tmp_path: Path) -> None:
    async def go(progress: float, total: float | None, message: str | None) -> None:
        (tmp_path / "go").touch()

    async with connect(revision, tmp_path) as host:
        await host.start(UNTIL_GO)
        assert (await host.call("job_output", go, job_id="bash-1", wait=True)).endswith(DONE)


async def test_a_cancelled_wait_loses_neither_output_nor_notice(revision: str, tmp_path: Path) -> None:
    async with connect(revision, tmp_path) as host:
        await host.start(f"echo early; {UNTIL_GO}")
        with anyio.move_on_after(0.1):
            await host.call("job_output", job_id="bash-1", wait=True)
        await host.call("bash", command="touch go")
        await host.ended()
        assert await host.call("job_output", job_id="bash-1") == f"early\n{DONE}"
        assert len(host.later) == 1


@pytest.mark.parametrize("ending", [None, signal.SIGTERM])
async def test_closing_or_a_signal_stops_the_jobs(revision: str, tmp_path: Path, ending: signal.Signals | None) -> None:
    async with connect(revision, tmp_path) as host:
        await host.start("setsid sleep 60 & echo $! >pid; echo ready; wait")
        await host.call("job_output", job_id="bash-1", until="ready")
        daemon = Path("/proc", (tmp_path / "pid").read_text().strip())
        assert daemon.exists()
        if ending:
            os.kill(int((tmp_path / "host").read_text()), ending)
            while daemon.exists():
                await anyio.sleep(0.01)
    assert not daemon.exists()
