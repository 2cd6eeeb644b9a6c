"""The models that the semantic judge uses, at pinned revisions."""

from msgspec import Struct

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
