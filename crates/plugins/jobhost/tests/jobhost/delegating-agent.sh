#!/usr/bin/env bash
# An agent that passes its task on, through the jobhost in $1. Like some MCP clients, it strips its
# server's environment. Where it is refused, it runs a long command itself.
set -eu
echo "$JOBS_SUBAGENT_DEPTH" >>depths
(($(wc -l <depths) < 6))
coproc env -i PATH="$PATH" HOME="$HOME" "$1" --config config.toml mcp

request() {
  echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"$1\",\"params\":$2}" >&"${COPROC[1]}"
  read -r reply <&"${COPROC[0]}"
}

request initialize '{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"agent","version":"0"}}'
request tools/call '{"name":"subagent","arguments":{"description":"again","prompt":"go"}}'
echo "$reply" >refusal
request tools/call '{"name":"bash","arguments":{"command":"echo $$ >pid; exec sleep 60"}}'
