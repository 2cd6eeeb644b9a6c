"""The manual stays true: its commands run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from lapse.cli import COMMANDS
from tests.catalog.sessions import claude

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
SAMPLES = ROOT / "sample_transcripts"
RUN_AN_AGENT = ("replay", "bisect", "minimize", "repro")
# These never end, download or ask models, or need what only the reader has. They are parsed, but not run.
ONLY_PARSED = re.compile(r"^record|--follow|--judge (semantic|agent)|--error|--agent-path|\|")


def commands_on(page):
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("lapse"):
                yield shlex.split(line, comments=True)[1:]


@pytest.fixture
def readers_folder(tmp_path, scratch_home):
    claude(scratch_home / ".claude/projects" / str(tmp_path).replace("/", "-"), 1, project=tmp_path)
    shutil.copytree(SAMPLES, tmp_path / "sample_transcripts", ignore=shutil.ignore_patterns("generator"))
    shutil.copy(SAMPLES / "global-lock.jsonl", tmp_path / "SESSION.jsonl")
    shutil.copy(SAMPLES / "global-lock.lapse.yaml", tmp_path / "lapse.yaml")
    shutil.copy(SAMPLES / "aborted-stream.jsonl", tmp_path / "DAMAGED.jsonl")
    (tmp_path / "requests.jsonl").write_text('{"messages": [{"role": "user", "content": "Hello"}]}\n' * 2)
    (tmp_path / "change.diff").write_text("--- a/notes.md\n+++ b/notes.md\n@@ -0,0 +1 @@\n+Hello\n")
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(commands_on(page))], ids=lambda page: page.name
)
def test_the_commands_that_a_page_shows_run(lapse, readers_folder, page):
    for words in commands_on(page):
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        if ONLY_PARSED.search(shlex.join(words)):
            words = [*words[: words.index("|") if "|" in words else None], "--help"]
        elif words and words[0] in RUN_AN_AGENT:
            line = re.sub(r" --(agent|cmd|model|agent-arg)[ =]('[^']*'|\S+)", "", shlex.join(words))
            words = [*shlex.split(line), "--agent", "simulated", "--yes"]

        result = lapse(*words)

        assert result.exit_code in (0, 1), f"lapse {shlex.join(words)}\n{result.stderr}"
        if target:
            (readers_folder / target).write_text(result.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/scripts/reference.py"))

    assert script["OUT"].read_text() == script["page"](), "run docs/scripts/reference.py"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_an_example(lapse, command):
    assert re.search(r"Examples?:\n.*lapse", lapse(command, "--help").stdout)
