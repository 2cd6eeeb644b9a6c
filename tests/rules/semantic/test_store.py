import subprocess
import sys

import pytest

from lapse.errors import LapseError
from lapse.rules.judges import semantic
from lapse.rules.judges.semantic.pinned import EMBEDDING, FILES, MODELS, WEIGHTS
from lapse.rules.judges.semantic.store import ModelStore


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def folder(tmp_path):
    for model in MODELS:
        (tmp_path / model.name).mkdir()
        for name in FILES:
            (tmp_path / model.name / name).write_text("damaged")
    return tmp_path


@pytest.fixture
def download(monkeypatch):
    module = pytest.importorskip("lapse.rules.judges.semantic.download", reason="needs the semantic extra")
    monkeypatch.setattr(module, "get_hf_file_metadata", lambda _: None)
    return module


def test_asking_whether_it_is_ready_imports_no_runtime():
    code = (
        "import sys; from lapse.rules.judges import semantic; semantic.is_ready(); "
        "print(sorted({'numpy', 'tokenizers', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_it_is_not_ready_without_its_models(empty_cache):
    assert not semantic.is_ready()


def test_without_the_extra_it_says_how_to_install_it(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert not semantic.is_ready(folder)
    with pytest.raises(LapseError, match=r"pip install '\.\[semantic\]' in a clone"):
        semantic.semantic_judge(print)


def test_a_folder_of_models_is_read_where_it_is(folder):
    store = ModelStore(folder)
    assert store.is_complete()
    assert store.fetch(EMBEDDING) == folder / EMBEDDING.name


def test_a_file_missing_from_a_folder_is_named_and_not_downloaded(folder):
    (folder / EMBEDDING.name / WEIGHTS).unlink()
    assert not ModelStore(folder).is_complete()
    with pytest.raises(LapseError, match=f"no {WEIGHTS} here.*{EMBEDDING.repository}"):
        ModelStore(folder).fetch(EMBEDDING)


def test_a_damaged_model_is_a_clear_error(folder):
    models = pytest.importorskip("lapse.rules.judges.semantic.models", reason="needs the semantic extra")
    with pytest.raises(LapseError, match=f"{EMBEDDING.name}: this model cannot be loaded"):
        models.Embedder(folder / EMBEDDING.name)


def test_a_download_tells_of_its_progress_and_prints_nothing(download, empty_cache, monkeypatch, capfd):
    def in_halves(*_, tqdm_class, **__):
        with tqdm_class(total=1000, unit="B") as progress:
            for step in (500, 1, 499):
                progress.update(step)

    monkeypatch.setattr(download, "hf_hub_download", in_halves)
    notices = []
    ModelStore(on_notice=notices.append).fetch(EMBEDDING)
    assert f"{EMBEDDING.repository} (91 MB) from Hugging Face" in notices[0]
    assert [notice.partition(": ")[2] for notice in notices[1:]] == ["50% of 91 MB", "100% of 91 MB"]
    assert capfd.readouterr() == ("", "")


def test_a_failed_download_gives_its_cause_and_a_way_out(download, empty_cache, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("no route\nand a long story")

    monkeypatch.setattr(download, "hf_hub_download", unreachable)
    with pytest.raises(LapseError, match=r"could not download \S+ \(no route\); .*--models"):
        ModelStore().fetch(EMBEDDING)


def test_with_no_network_the_download_and_its_retries_never_start(download, empty_cache, monkeypatch):
    def unreachable(_):
        raise ConnectionError("no route")

    monkeypatch.setattr(download, "get_hf_file_metadata", unreachable)
    monkeypatch.setattr(download, "hf_hub_download", lambda *_, **__: pytest.fail("the download started"))
    with pytest.raises(LapseError, match="no route"):
        ModelStore().fetch(EMBEDDING)
