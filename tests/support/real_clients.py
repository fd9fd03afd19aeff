"""Runs the coding clients that install from npm against a scripted model, in a scratch home."""

import json
import os
import subprocess

_CODEX = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def _claude_code(home, project, url):
    variables = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
        # The scripted model answers at once, so the client has to wait for the server.
        "MCP_CONNECTION_NONBLOCKING": "0",
        "MCP_CONNECT_TIMEOUT_MS": "60000",
    }
    return ["claude", "-p"], variables


def _codex(home, project, url):
    _write(home / ".codex" / "config.toml", _CODEX.format(url=url, project=project))
    # A person approves hooks with /hooks. This flag is Codex's way for a run with no person.
    command = ["codex", "exec", "--dangerously-bypass-hook-trust"]
    # The scripted model answers at once, so the client has to wait for the server.
    for setting in ("required=true", "startup_timeout_sec=60"):
        command += ["--config", f"mcp_servers.leangraph.{setting}"]
    return command, {}


def _gemini(home, project, url):
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    _write(home / ".gemini" / "settings.json", settings)
    variables = {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "scripted",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    return ["gemini", "--model", "gemini-2.5-flash", "-p"], variables


def _copilot_cli(home, project, url):
    _write(home / ".copilot" / "config.json", {"trustedFolders": [str(project)]})
    variables = {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_MODEL": "scripted",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }
    return ["copilot", "-p"], variables


def _opencode(home, project, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "scripted"},
        "models": {"scripted": {}},
    }
    settings = {"provider": {"scripted": provider}, "model": "scripted/scripted"}
    variables = {
        "OPENCODE_CONFIG_CONTENT": json.dumps({**settings, "share": "disabled"}),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",
    }
    return ["opencode", "run"], variables


PREPARE = {
    "claude-code": _claude_code,
    "codex": _codex,
    "copilot-cli": _copilot_cli,
    "gemini": _gemini,
    "opencode": _opencode,
}


class RealClient:
    """Only the variables named here reach it, and its one proxy is the scripted model."""

    def __init__(self, name, programs, home, project, url):
        self.command, variables = PREPARE[name](home, project, url)
        self.env = {
            "HOME": str(home),
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "DO_NOT_TRACK": "1",
            "NO_PROXY": "127.0.0.1",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), url),
            **variables,
        }

    def run(self, *command, cwd):
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**self.env, "PWD": str(cwd)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=150,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def ask(self, prompt, *options, cwd):
        return self.run(*self.command, prompt, *options, cwd=cwd)
