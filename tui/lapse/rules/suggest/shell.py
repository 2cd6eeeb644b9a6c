"""Names a shell command by its program and subcommand."""

import re
from collections.abc import Sequence

from lapse.rules.language.terms import terms

SUBCOMMANDED = frozenset({
    "alembic", "apt", "apt-get", "aws", "az", "brew", "bun", "bundle", "cargo", "conda", "docker", "dotnet",
    "gcloud", "gem", "gh", "git", "helm", "kubectl", "npm", "npx", "pip", "pip3", "pnpm", "poetry", "prisma",
    "rails", "systemctl", "terraform", "uv", "yarn",
})  # fmt: skip
PROGRAMS = SUBCOMMANDED | {
    "chmod", "chown", "curl", "eslint", "grep", "killall", "pkill", "prettier", "psql", "pytest", "rm",
    "rsync", "scp", "sed", "ssh", "sudo", "tsc", "wget",
}  # fmt: skip
"""Those whose names are not also everyday words."""

IN_THE_SAME_STEP = r"[^\n;&|]*"
"""Unlike `.*`, it does not run on into the next program."""

_RUNS_ITS_ARGUMENT = frozenset({"bash", "go", "make", "node", "python", "python3", "sh"})
_DOES_NO_WORK = frozenset(
    {"cd", "echo", "exit", "export", "popd", "pushd", "set", "sleep", "source", "true", "."}
)
_WRAPPER = re.compile(r"\w+=.*|sudo|env|time|nohup|exec")
_SUBCOMMAND = re.compile(r"[A-Za-z.][\w:./-]*")
_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
# An agent that is told to stop must still be able to look, and to put things right.
_NOT_LOOKING_OR_UNDOING = {
    "git stash": "(?! (?:list|show|pop|apply))",
    "git rebase": "(?! --abort)",
    "git merge": "(?!-| --abort)",
}
_IN_WORDS = {"rm": "rm remove", "mv": "mv move rename"}
_ABBREVIATED = re.compile(r"\b(?:rm|mv)\b")


def command_terms(text: str) -> frozenset[str]:
    """Returns its terms, and those of the words that an abbreviated program stands for."""
    return terms(_ABBREVIATED.sub(lambda name: _IN_WORDS[name[0]], text))


def command_pattern(words: Sequence[str]) -> str:
    """A pattern for these words in a row, which `pip` in `pipx` does not match."""
    pattern = " ".join(re.escape(word).replace(r"\-", "-") for word in words)
    opening = ""
    if words[0][0].isalnum():
        # A program's name alone is also a word in other commands, as in `git rm` and `cat pytest.ini`.
        opening = "^" if len(words) == 1 else r"\b"
    ending = r"\b" if words[-1][-1].isalnum() else r"(?!\S)"
    return opening + pattern + ending + _NOT_LOOKING_OR_UNDOING.get(" ".join(words), "")


def steps_in(command: str) -> list[list[str]]:
    """Returns the words of each step that does some work. Quoted text is left out."""
    steps = [_unwrapped(step.partition("|")[0].split()) for step in _SEPARATOR.split(_opening(command))]
    steps = [words for words in steps if words]
    return [words for words in steps if words[0] not in _DOES_NO_WORK] or steps


def program_words(step: Sequence[str]) -> list[str]:
    """Returns the step's program, and its subcommand if it takes one."""
    program, *rest = step
    name = program.rpartition("/")[2]
    if rest[:1] in (["run"], ["-m"]) and len(rest) > 1 and _SUBCOMMAND.fullmatch(rest[1]):
        return [program, *rest[:2]]
    takes_one = name in SUBCOMMANDED or name in _RUNS_ITS_ARGUMENT
    if takes_one and rest and _SUBCOMMAND.fullmatch(rest[0]):
        usual = _NOT_LOOKING_OR_UNDOING.get(f"{program} {rest[0]}", "")
        if len(rest) > 1 and not re.match(usual, f" {rest[1]}"):
            return [program, *rest[:2]]  # `git stash pop` is a command of its own.
        return [program, rest[0]]
    return [program]


def _opening(command: str) -> str:
    """The command without quoted text or a here-document, where a separator separates nothing."""
    return re.sub(r"""'[^']*'|"[^"]*\"""", "''", command).partition("<<")[0].replace("\\\n", " ")


def _unwrapped(words: list[str]) -> list[str]:
    start = next((index for index, word in enumerate(words) if not _WRAPPER.fullmatch(word)), len(words))
    return words[start:]
