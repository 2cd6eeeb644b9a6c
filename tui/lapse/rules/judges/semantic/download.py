"""Downloads a model from Hugging Face. It reports through a callback, since the app may own the screen."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm

from lapse.errors import LapseError
from lapse.rules.judges.semantic.pinned import WEIGHTS, Model


def download(model: Model, files: Iterable[str], cache: Path, on_notice: Callable[[str], None]) -> None:
    on_notice(f"downloading {model.repository} ({model.megabytes} MB) from Hugging Face to {cache}")
    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    for name in files:
        progress = _progress_bar(model, on_notice if name == WEIGHTS else lambda _: None)
        try:
            # This asks once, whereas a download with no network retries for 20 seconds before it fails.
            get_hf_file_metadata(hf_hub_url(model.repository, name, revision=model.revision))
            hf_hub_download(
                model.repository, name, revision=model.revision, cache_dir=cache, tqdm_class=progress
            )
        # The hub, its HTTP client and its transfer library share no narrower base class.
        except Exception as error:
            root = error.__cause__ or error
            cause = str(root).strip().partition("\n")[0].partition(". ")[0] or type(root).__name__
            raise LapseError(
                f"could not download {model.repository} ({cause}); "
                "check the network, or name a folder of models with --models"
            ) from error


def _progress_bar(model: Model, on_notice: Callable[[str], None]) -> Any:
    """The hub reports progress only to a tqdm class. This one draws nothing, and tells of each tenth."""

    class Progress(tqdm):  # type: ignore[type-arg]
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: object) -> None:
            super().__init__(total=total, disable=True)
            self._done, self._tenths = float(initial), 0

        def update(self, n: float | None = 1) -> None:
            self._done += n or 0
            tenths = min(10, int(10 * self._done / (self.total or model.megabytes * 1e6)))
            if tenths > self._tenths:
                self._tenths = tenths
                on_notice(f"downloading {model.name}: {tenths * 10}% of {model.megabytes} MB")

    return Progress
