"""The agent CLIs in a scratch home, set up by `jobhost setup`, and typed at through tmux."""

import json
import os
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from model import PATIENCE, Model


def eventually(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)


class Agent(ABC):
    interactive: str
    headless: str
    ready: str
    """Text on the screen once it takes input."""

    def __init__(self, home: Path, model: Model) -> None:
        self.home, self.model, self.work = home, model, home / "work"
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self.env |= dict.fromkeys(["TMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"], str(home / "tmp"))
        for folder in ("work", "tmp", ".claude", ".codex"):
            (home / folder).mkdir(mode=0o700)
        self.configure()

    @abstractmethod
    def configure(self) -> None: ...

    def run(self, *argv: str) -> str:
        return subprocess.check_output(argv, env=self.env, cwd=self.work, stdin=subprocess.DEVNULL, text=True)

    def tmux(self, *args: str) -> str:
        return self.run("tmux", "-S", str(self.home / "tmux"), *args)

    def open(self, command: str) -> "Window":
        name = self.tmux("new-session", "-dP", "-x150", "-y50", f"{command}; echo exited with $?; cat")
        return Window(self, name.strip())

    def converse(self) -> "Window":
        """Starts a conversation, and waits for its first request."""
        window = self.open(self.interactive)
        eventually(lambda: "Hooks need review" in window.screen() or self.ready in window.screen())
        time.sleep(2)
        if "Hooks need review" in window.screen():
            window.press("Down", "Enter")
            time.sleep(2)
        window.type("build it")
        assert "build it" in self.model.listen()
        return window

    def processes(self) -> dict[int, str]:
        """The command lines of all that runs in this home."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"HOME={self.home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                    found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
            except OSError:
                continue
        return found


class Window:
    def __init__(self, agent: Agent, name: str) -> None:
        self.agent, self.name = agent, name

    def screen(self) -> str:
        return self.agent.tmux("capture-pane", "-pt", self.name)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.agent.tmux("send-keys", "-t", self.name, key)
            # Keys that arrive together are taken for a paste.
            time.sleep(1)

    def type(self, line: str) -> None:
        self.press(line, "Enter")


class Claude(Agent):
    interactive, headless, ready = "claude --permission-mode acceptEdits", "claude -p 'build it'", "shift+tab"

    def configure(self) -> None:
        self.env["ANTHROPIC_BASE_URL"] = self.model.url
        settings = {"apiKeyHelper": "echo dummy", "permissions": {"allow": ["mcp__jobs"]}}
        (self.home / ".claude/settings.json").write_text(json.dumps(settings))
        state = {"hasCompletedOnboarding": True, "projects": {str(self.work): {"hasTrustDialogAccepted": True}}}
        (self.home / ".claude.json").write_text(json.dumps(state))
        self.run("jobhost", "setup", "claude")


class Codex(Agent):
    interactive, headless, ready = "codex", "codex exec --skip-git-repo-check 'build it'", "scripted default"

    def configure(self) -> None:
        self.env["DUMMY_KEY"] = "dummy"
        config = f"""
            model = "scripted"
            model_provider = "scripted"
            check_for_update_on_startup = false
            model_providers.scripted = {{ name = "scripted", base_url = "{self.model.url}", env_key = "DUMMY_KEY" }}
            projects."{self.work}".trust_level = "trusted"
        """
        file = self.home / ".codex/config.toml"
        file.write_text(config)
        self.run("jobhost", "setup", "codex")
        table = "[mcp_servers.jobs]"
        file.write_text(file.read_text().replace(table, f'{table}\ndefault_tools_approval_mode = "approve"'))


class OpenCode(Agent):
    interactive, headless, ready = "opencode", "opencode run 'build it'", "Ask anything"

    def configure(self) -> None:
        self.model.tool_prefix = "jobs_"
        self.env |= dict.fromkeys(["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE"], "1")
        # It would spend a minute trying to fetch the plugins' types.
        self.env["npm_config_offline"] = "true"
        config = {
            "model": "anthropic/scripted",
            "provider": {
                "anthropic": {"options": {"baseURL": self.model.url, "apiKey": "dummy"}, "models": {"scripted": {}}}
            },
            "mcp": {"jobs": {"type": "local", "command": ["jobhost", "mcp"]}},
        }
        folder = self.home / ".config/opencode"
        (folder / "plugins").mkdir(parents=True)
        (folder / "opencode.json").write_text(json.dumps(config))
        shutil.copy(Path(__file__).with_name("opencode-plugin.js"), folder / "plugins/jobhost.js")
