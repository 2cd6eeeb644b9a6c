"""Finds the files of the semantic judge's models, and fetches those that are missing."""

import os
from collections.abc import Callable
from pathlib import Path

from lapse.errors import LapseError
from lapse.rules.judges.semantic.pinned import FILES, MODELS, Model


class ModelStore:
    """A folder that the user names, with a subfolder for each model; or else Hugging Face's own cache."""

    def __init__(self, folder: Path | None = None, on_notice: Callable[[str], None] = lambda _: None) -> None:
        self._folder, self._on_notice = folder, on_notice

    def is_complete(self) -> bool:
        return not any(map(self._missing, MODELS))

    def fetch(self, model: Model) -> Path:
        """The folder that holds the model's files. The network is used only for files that are missing."""
        missing = self._missing(model)
        if missing:
            if self._folder:
                raise LapseError(
                    f"no {', '.join(missing)} here; copy from the Hugging Face model {model.repository}",
                    self._place(model),
                )
            from lapse.rules.judges.semantic.download import download

            download(model, missing, _hub_cache(), self._on_notice)
        return self._place(model)

    def _missing(self, model: Model) -> list[str]:
        return [name for name in FILES if not (self._place(model) / name).is_file()]

    def _place(self, model: Model) -> Path:
        if self._folder:
            return self._folder / model.name
        return _hub_cache() / f"models--{model.repository.replace('/', '--')}" / "snapshots" / model.revision


def _hub_cache() -> Path:
    """The hub's documented cache folder. Asking its client would cost an import at every start."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
