import json

import pytest

from omni_recall.embeddings.local import LOCAL_MODEL
from omni_recall.embeddings.second_model import SECOND_MODEL
from omni_recall.embeddings.transformer.download import download
from omni_recall.embeddings.transformer.pinned import PINNED
from omni_recall.embeddings.transformer.pooling import read_pooling
from omni_recall.search import rerank

PACKAGE = "sentence_transformers.sentence_transformer.modules"


def saved(folder, config, *more):
    names = ("Transformer", "Pooling", *more)
    modules = [{"path": f"{n}_{name}", "type": f"{PACKAGE}.{name}"} for n, name in enumerate(names)]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"embedding_dimension": 384, "pooling_mode": "mean", "include_prompt": True}, "mean"),
        ({"pooling_mode": ["cls"]}, "cls"),
        ({"pooling_mode": "cls", "pooling_mode_mean_tokens": True}, "cls"),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, "mean"),
        ({"pooling_mode_cls_token": True}, "cls"),
    ],
)
def test_both_layouts_are_read(tmp_path, config, expected):
    assert read_pooling(saved(tmp_path, config, "Normalize")) == expected


@pytest.mark.parametrize(
    ("config", "more", "cause"),
    [
        ({"pooling_mode": "lasttoken"}, (), "lasttoken"),
        ({"pooling_mode": ["cls", "mean"]}, (), "only cls and mean"),
        ({"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": False}, (), "max"),
        ({"embedding_dimension": 384}, (), "names no pooling"),
        ({"pooling_mode": "cls"}, ("Dense",), "Dense"),
    ],
)
def test_what_cannot_be_computed_is_refused(tmp_path, config, more, cause):
    with pytest.raises(ValueError, match=cause):
        read_pooling(saved(tmp_path, config, *more))


def test_the_default_models_come_from_their_pinned_commits():
    assert PINNED.keys() == {LOCAL_MODEL, SECOND_MODEL, rerank._ENGLISH, rerank._MULTILINGUAL}
    assert download(LOCAL_MODEL).name == PINNED[LOCAL_MODEL].revision
