import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from safetensors.numpy import save_file

from relevance_assets.config.embedded import EmbeddedConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.embedded import weights_version
from relevance_assets.embedded.files import REVISIONS, find
from relevance_assets.embedded.models import Models

DEFAULT = EmbeddedConfig()
OWN = EmbeddedConfig(relevance_model="own")


def folder(root, weight=0.0, **settings):
    path = root / "own"
    path.mkdir(exist_ok=True)
    settings = {"model_type": "bert", "id2label": {"0": "score"}} | settings
    (path / "config.json").write_text(json.dumps(settings))
    (path / "tokenizer.json").write_text("{}")
    save_file({"classifier.bias": np.array([weight], np.float32)}, path / "model.safetensors")
    return path


def offline(code, root, **environment):
    opening = (
        "import sys; from pathlib import Path;"
        "from relevance_assets.config.embedded import EmbeddedConfig;"
        "from relevance_assets.embedded import weights_version;"
        "print(weights_version(EmbeddedConfig(), Path(sys.argv[1]), 'passage'));"
    )
    return subprocess.run(
        [sys.executable, "-c", opening + code, root],
        env=os.environ | {"HF_HUB_OFFLINE": "1"} | environment,
        capture_output=True,
        text=True,
    )


def test_the_same_weights_in_a_folder_have_the_same_version(tmp_path):
    (tmp_path / "own").mkdir()
    for name, path in find("relevance", DEFAULT.relevance_model, tmp_path).paths.items():
        (tmp_path / "own" / name).write_bytes(path.read_bytes())
    assert weights_version(OWN, tmp_path, "answer") == weights_version(DEFAULT, tmp_path, "answer")


def test_other_weights_or_cuts_are_another_version(tmp_path):
    folder(tmp_path)
    first = weights_version(OWN, tmp_path, "passage")
    recut = OWN.model_copy(update={"passage_cuts": (1, 2, 3)})
    assert weights_version(recut, tmp_path, "passage") != first
    os.utime(folder(tmp_path, weight=1.0) / "model.safetensors", (1, 1))
    assert weights_version(OWN, tmp_path, "passage") != first


def test_cached_models_are_named_offline_and_silently(tmp_path):
    expected = weights_version(DEFAULT, tmp_path, "passage")
    result = offline("print('tokenizers' in sys.modules)", tmp_path)
    assert (result.stdout.split(), result.stderr) == ([expected, "False"], "")


def test_an_unreachable_model_says_what_to_do(tmp_path):
    result = offline("", tmp_path, HF_HUB_CACHE=str(tmp_path))
    assert "RelevanceError: judge.embedded.relevance_model" in result.stderr
    assert "config.json" in result.stderr


def test_a_download_is_announced_and_sends_no_telemetry(tmp_path, monkeypatch, capsys):
    import huggingface_hub

    path = folder(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda name, file, revision: path / file
    )
    find("relevance", "example/new", tmp_path)
    assert "example/new" in capsys.readouterr().err
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


@pytest.mark.parametrize(
    ("name", "revision"),
    [(DEFAULT.relevance_model, REVISIONS[DEFAULT.relevance_model]), ("example/new@1f3a", "1f3a")],
)
def test_a_pinned_model_is_fetched_at_its_commit(tmp_path, monkeypatch, name, revision):
    import huggingface_hub

    path, asked = folder(tmp_path), set()

    def download(name, file, revision):
        asked.add(revision)
        return path / file

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    find("relevance", name, tmp_path)
    assert asked == {revision}
    assert DEFAULT.entailment_model in REVISIONS


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "deberta-v2"}, "model_type.*deberta-v2"),
        ({"hidden_act": "relu"}, "hidden_act.*relu"),
        ({"id2label": {"0": "no", "1": "yes"}}, "relevance_model"),
    ],
)
def test_an_unsupported_model_is_refused(tmp_path, settings, message):
    folder(tmp_path, **settings)
    with pytest.raises(RelevanceError, match=message):
        weights_version(OWN, tmp_path, "passage")


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_refused(tmp_path, name):
    (folder(tmp_path) / name).write_text("<html>")
    with pytest.raises(RelevanceError, match="relevance_model"):
        weights_version(OWN, tmp_path, "passage")
    (tmp_path / "own" / name).unlink()
    with pytest.raises(RelevanceError, match=name):
        weights_version(OWN, tmp_path, "passage")


def test_a_missing_folder_is_not_sought_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(RelevanceError, match="gone"):
        weights_version(EmbeddedConfig(relevance_model="./gone"), tmp_path, "passage")


def test_the_order_of_labels_comes_from_the_model(tmp_path):
    folder(tmp_path, id2label={"2": "CONTRADICTION", "0": "ENTAILMENT", "1": "NEUTRAL"})
    models = Models(EmbeddedConfig(entailment_model="own"), tmp_path)
    models.entailment_model.count = len
    models.entailment_model.logits = lambda text, claim: [0, 0, 20]
    assert models.infer("a", "b").contradiction == pytest.approx(1)


def test_cuts_must_rise():
    with pytest.raises(ValidationError, match="passage_cuts"):
        EmbeddedConfig(passage_cuts=(5, 4, 6))
