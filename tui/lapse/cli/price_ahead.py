"""Reads a large transcript while another core looks up its prices, which is slow for a new model."""

from contextlib import suppress
from threading import Thread

from lapse.diagnosis.cost.prices import billed_model, is_looked_up, listings_of
from lapse.errors import LapseError
from lapse.transcript.loading import Loading
from lapse.transcript.model import Transcript

# A look-up takes as long as reading about 300 steps. For less, waiting for a process would cost more.
_FIRST_STEP_SHARE = 1 / 300


def finish_with_prices(loading: Loading) -> Transcript:
    """Returns the whole transcript. The prices of the models that open it are then in the cache."""
    models: set[str] = set()
    if loading.advance() and loading.progress < _FIRST_STEP_SHARE:
        models = {billed_model(turn) for turn in loading.snapshot().main.turns}
    new = [model for model in models if not is_looked_up(model)]
    if not new:
        return loading.finish()
    looking_up = Thread(target=_look_up, args=(new,), daemon=True)
    looking_up.start()
    transcript = loading.finish()
    looking_up.join()
    return transcript


def _look_up(models: list[str]) -> None:
    from lapse.catalog.workers import in_parallel  # Most reports start no process.

    with suppress(LapseError):  # Without a worker, the report looks them up itself.
        list(in_parallel(listings_of, models, most_workers=1))
