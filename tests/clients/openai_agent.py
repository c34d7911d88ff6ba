"""An agent of the OpenAI Agents SDK that runs background jobs: `python openai_agent.py 'build and test'`."""

import asyncio
import sys

from agents import Agent, Runner
from agents.mcp import MCPServerStdio

# The run ends with the model's last word, and its jobs with the server. So the model must wait for them.
INSTRUCTIONS = "Run long work in the background. Before you answer, wait for it with job_list and read what failed."


async def main(task: str) -> None:
    # By default the SDK gives up on a call after 5 s. jobhost ends every wait by itself.
    server = MCPServerStdio({"command": "jobhost", "args": ["mcp"]}, client_session_timeout_seconds=None)
    async with server:
        agent = Agent(name="builder", instructions=INSTRUCTIONS, mcp_servers=[server])
        result = await Runner.run(agent, task, max_turns=50)
        print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
