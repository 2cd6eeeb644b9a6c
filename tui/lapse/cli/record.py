"""`lapse record`: a proxy on loopback that logs an agent's requests."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lapse.cli.output import note, say
from lapse.printable import one_line
from lapse.recorder.upstream import Upstream

if TYPE_CHECKING:
    from lapse.recorder.scribe import Outcome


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
    say(f"  Claude Code   ANTHROPIC_BASE_URL={address}")
    say(f"  Codex         -c openai_base_url={versioned}")
    say(f"  Gemini CLI    GOOGLE_GEMINI_BASE_URL={address}")
    say("  pi            the provider's baseUrl in ~/.pi/agent/models.json")
    say(f"  OpenAI's SDK  OPENAI_BASE_URL={versioned}")


def _show(outcome: "Outcome") -> None:
    facts = [
        outcome.endpoint,
        str(outcome.status or "no reply"),
        f"{outcome.input_tokens:,} tokens in" if outcome.input_tokens else "",
        f"aborted by the {outcome.aborted_by}" if outcome.aborted_by else "",
    ]
    say(f"{outcome.number:>4}  {' · '.join(filter(None, facts))}", bold=True)
    if outcome.review.roles:
        say(f"      {outcome.review.roles}")
    if outcome.error:
        say(f"      error: {one_line(outcome.error, 300)}", colour="red")
    for finding in outcome.review.findings:
        say(f"      {finding}", colour="yellow")
