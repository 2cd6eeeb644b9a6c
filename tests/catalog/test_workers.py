import io
import operator
import os
import time
from functools import partial
from threading import Event

import pytest

from lapse.catalog.workers import Failure, in_parallel


def test_a_job_that_raises_or_kills_its_worker_costs_only_itself():
    jobs = [partial(os._exit, 7)] * 9 + [partial(int, "x"), partial(int, "5")]
    results = [result for _, result in in_parallel(operator.call, jobs)]
    assert results.count(Failure("the process that read it ended with status 7")) == 9
    assert sum("ValueError" in str(result) for result in results) == 1
    assert 5 in results


@pytest.mark.parametrize("by_event", [True, False])
def test_no_worker_outlives_a_stop(by_event):
    stop = Event()
    results = in_parallel(operator.call, [os.getpid] + [partial(time.sleep, 600)] * 20, stop)
    _, worker = next(results)
    if by_event:
        stop.set()
        assert list(results) == []
    else:
        results.close()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_workers_need_no_real_streams_and_import_nothing_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    for stream in ("stdin", "stdout", "stderr"):
        monkeypatch.setattr(f"sys.{stream}", io.StringIO())
    assert dict(in_parallel(print, ["noise"])) == {"noise": None}
