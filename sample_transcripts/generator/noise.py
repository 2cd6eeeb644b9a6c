"""The bulk that fills a context: test logs, service logs and tables. All of it is seeded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from .project import Project
from .script import Shell

CASES = "tests/cases.csv"


@dataclass(frozen=True)
class Failure:
    """Fails every test whose id matches `pattern`."""

    pattern: str
    error: str


class Pytest:
    """Logs of the tests that the project holds now. A test that takes `case` runs once per row of `CASES`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._random = Random(project.root)

    def __call__(self, target: str = "tests", *failures: Failure) -> Shell:
        tests = dict(self._collect(target))
        errors = {test: fault.error for test in tests for fault in failures if re.search(fault.pattern, test)}
        if failures and not errors:
            raise ValueError(f"no test under {target} matches {failures}")
        lines = [
            " test session starts ".center(80, "="),
            "platform linux -- Python 3.12.4, pytest-8.4.1, pluggy-1.6.0",
            f"rootdir: {self._project.root}",
            f"collected {len(tests)} items",
            "",
        ]
        for done, test in enumerate(tests, 1):
            verdict = f"{test} {'FAILED' if test in errors else 'PASSED'}"
            lines.append(f"{verdict:<73} [{done * 100 // len(tests):3}%]")
        lines.append("")
        if errors:
            lines.append(" FAILURES ".center(80, "="))
            for test, error in errors.items():
                lines += _traceback(test, tests[test], error)
            lines.append(" short test summary info ".center(80, "="))
            lines += [f"FAILED {test} - {error}" for test, error in errors.items()]
        seconds = 0.3 + len(tests) * self._random.uniform(0.01, 0.02)
        counts = {"failed": len(errors), "passed": len(tests) - len(errors)}
        tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count)
        lines.append(f" {tally} in {seconds:.2f}s ".center(80, "="))
        return Shell(f"pytest -v {target}", "\n".join(lines), 1 if errors else 0, seconds)

    def _collect(self, target: str) -> Iterator[tuple[str, str]]:
        files = self._project.files
        cases = [row.split(",")[0] for row in files[CASES].splitlines()[1:]]
        for path in sorted(path for path in files if path.startswith(target)):
            for test in re.finditer(r"^def (test_\w+)\((.*)\):(?:\n    .*)+", files[path], re.MULTILINE):
                suffixes = [f"[{case}]" for case in cases] if "case" in test[2] else [""]
                yield from ((f"{path}::{test[1]}{suffix}", test[0]) for suffix in suffixes)


def _traceback(test: str, source: str, error: str) -> list[str]:
    *passed, failed = source.splitlines()
    title = f" {test.partition('::')[2]} ".center(80, "_")
    return [title, "", *(f"    {line}" for line in passed), f">   {failed}", f"E       {error}", ""]


def tail(path: str, lines: int, since: str, messages: Sequence[str]) -> Shell:
    """The end of a service's log. Messages may use `{id}`, `{n}` and `{ms}`."""
    random, now = Random(path + since), datetime.fromisoformat(since)
    log = []
    for _ in range(lines):
        now += timedelta(milliseconds=random.randrange(5, 900))
        fields = {"id": f"{random.getrandbits(40):010x}", "n": random.randrange(1, 9)}
        message = random.choice(messages).format(**fields, ms=random.randrange(4, 240))
        log.append(f"{now.isoformat(timespec='milliseconds')}Z {message}")
    return Shell(f"tail -n {lines} {path}", "\n".join(log))


def table(header: str, rows: Sequence[Sequence[object]]) -> str:
    """A CSV file."""
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])
