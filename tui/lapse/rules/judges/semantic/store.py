"""Which models the semantic judge uses, where their files are, and how they get there."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from lapse.errors import LapseError

CONFIG, TOKENIZER, WEIGHTS = FILES = ("config.json", "tokenizer.json", "model.safetensors")


class Model(Struct, frozen=True):
    repository: str
    revision: str
    """Pinned, because the combiner's weights are fitted to this model's outputs."""
    megabytes: int

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]


EMBEDDING = Model("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 91)
ENTAILMENT = Model(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb", 378
)
MODELS = (EMBEDDING, ENTAILMENT)


class ModelStore:
    """A folder that the user names, with a subfolder for each model; or else Hugging Face's own cache."""

    def __init__(self, folder: Path | None = None, on_notice: Callable[[str], None] = lambda _: None) -> None:
        self._folder, self._on_notice = folder, on_notice

    def is_complete(self) -> bool:
        return not any(map(self._missing, MODELS))

    def fetch(self, model: Model) -> Path:
        """The folder that holds the model's files. The network is used only for files that are missing."""
        if missing := self._missing(model):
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
