"""The examples that docs/mcp.md names, as their readers would run them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from model import Model

from test_sdk import Host

HERE = Path(__file__).parent


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


def test_an_agent_of_the_openai_sdk_waits_for_its_jobs(tmp_path: Path) -> None:
    assert (HERE / "openai_agent.py").read_text().split("\n\n", 1)[1] in (HERE / "../../docs/mcp.md").read_text()
    with Model() as model:
        env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "OPENAI_AGENTS_DISABLE_TRACING": "1"}
        env |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "dummy"}
        argv = [sys.executable, str(HERE / "openai_agent.py"), "build and test"]
        with subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as agent:
            try:
                assert "build and test" in model.listen()
                # Longer than the SDK waits by default.
                assert "Nothing can wake you" in model.call("bash", command="sleep 6", run_in_background=True)
                model.call("bash", command="sleep 1; echo 1 failed; exit 3", run_in_background=True)
                rows = model.call("job_list", wait=True, job_ids=["bash-1", "bash-2"])
                assert "exit code: 0" in rows
                assert "exit code: 3" in rows
                assert r"1 failed\n[status" in model.call("job_output", job_id="bash-2")
                model.end_turn()
                assert agent.communicate(timeout=60)[0] == "That is all.\n"
            finally:
                agent.kill()


@pytest.mark.anyio
async def test_the_file_watcher_alerts_wakes_and_is_listed(tmp_path: Path) -> None:
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    notes = tmp_path / "notes"
    notes.touch()
    server = StdioServerParameters(command="file_watcher", cwd=tmp_path, env=env)
    with anyio.fail_after(60):
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.discover()
            host = Host(session)
            assert await host.call("watch_file", path="notes") == "started background job watch-1"
            listed = json.loads((await anyio.run_process(["jobhost", "ls", "--json"], env=env)).stdout)
            assert (listed["id"], listed["status"]) == ("watch-1", "running")

            notes.write_text("hello")
            hook = await anyio.run_process(["jobhost", "hook", "turn-end", "--wait"], input=b"{}", env=env, check=False)
            assert b"background job watch-1 (watch: notes) needs attention: the file changed" in hook.stderr
            notes.unlink()
            assert (await host.call("job_output", job_id="watch-1", wait=True)).startswith("now 5 bytes\n")
