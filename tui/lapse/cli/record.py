"""`lapse record`: a proxy on loopback that logs an agent's requests."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lapse.cli.output import note, say
from lapse.printable import one_line
from lapse.recorder.upstream import Upstream
from lapse.registry import all_agents

if TYPE_CHECKING:
    from lapse.recorder.log_writer import RequestSummary


@click.command("record")
@click.option("--upstream", "url", required=True, metavar="URL", help="The API to which requests go.")
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The log: a new file, or an earlier log to add to.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, any free port."
)
def command(url: str, out: Path, port: int) -> None:
    """Log an agent's requests through a proxy on loopback.

    The log shows the system prompt, the tools and the steering files. It is redacted, and only you can read
    it. Each request's roles and findings are printed when its reply ends. Ctrl+C stops the proxy.

    \b
    Example:
      lapse record --upstream https://api.anthropic.com --out requests.jsonl --port 8787
      ANTHROPIC_BASE_URL=http://127.0.0.1:8787 claude
      lapse requests.jsonl
    """
    from lapse.recorder.recording import record  # `lapse --help` should not load an HTTP library.

    upstream = Upstream.parse(url)
    record(upstream, out, port, lambda address: _announce(address, upstream, out), _show)
    note(f"Stopped. Open the log with: lapse {out}")


def _announce(address: str, upstream: Upstream, out: Path) -> None:
    versioned = address if upstream.path else f"{address}/v1"
    say(f"Listening on {address}", bold=True)
    say(f"Forwarding to {upstream} and recording in {out}. Point an agent here:")
    for agent in all_agents():
        if agent.proxy_setting:
            say(f"  {agent.title:<13} {agent.proxy_setting.format(address=address, versioned=versioned)}")
    say(f"  OpenAI's SDK  OPENAI_BASE_URL={versioned}")


def _show(request: "RequestSummary") -> None:
    facts = [request.endpoint, str(request.status or "no reply")]
    if request.input_tokens:
        facts.append(f"{request.input_tokens:,} tokens in")
    if request.aborted_by:
        facts.append(f"aborted by the {request.aborted_by}")
    say(f"{request.number:>4}  {' · '.join(filter(None, facts))}", bold=True)
    if request.review.roles:
        say(f"      {request.review.roles}")
    if request.error:
        say(f"      error: {one_line(request.error, 300)}", colour="red")
    for finding in request.review.findings:
        say(f"      {finding}", colour="yellow")
