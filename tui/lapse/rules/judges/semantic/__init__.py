"""The judge that uses models: one finds the sentences close to a rule, another says what they entail.

Importing this package loads no model runtime, so it is safe and quick without the `semantic` extra.
"""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from lapse.errors import LapseError
from lapse.rules.judges.base import Judge
from lapse.rules.judges.semantic.store import ModelStore

_RUNTIME = ("numpy", "tokenizers", "safetensors", "huggingface_hub", "threadpoolctl")


def is_ready(models: Path | None = None) -> bool:
    """Whether the judge can run now, with nothing to install or download."""
    return ModelStore(models).is_complete() and _is_installed()


def semantic_judge(on_notice: Callable[[str], None], models: Path | None = None) -> Judge:
    """The models load when first needed: from the folder `models`, or else from Hugging Face."""
    if not _is_installed():
        raise LapseError(
            "the semantic judge is not installed; run pip install '.[semantic]' in a clone of Lapse"
        )
    from lapse.rules.judges.semantic.judge import SemanticJudge

    return SemanticJudge(ModelStore(models, on_notice))


def _is_installed() -> bool:
    return all(map(find_spec, _RUNTIME))
