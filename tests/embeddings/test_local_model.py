import json
import math
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2

from omni_recall.embeddings.embedder import PASSAGE_BYTES, passages
from omni_recall.embeddings.local import LOCAL_MODEL, LocalEmbedder
from omni_recall.embeddings.transformer import pieces
from omni_recall.embeddings.transformer.download import download
from omni_recall.embeddings.transformer.runtime import prepare_once, prepared_folder
from omni_recall.errors import ModelError
from tests.shell import ROOT

# Made with sentence-transformers in float32.
REFERENCE = json.loads(Path(__file__).with_name("reference_vectors.json").read_text())


@pytest.fixture
def cache(open_memory):
    return open_memory().settings.embeddings.cache


@pytest.mark.parametrize("model", REFERENCE)
def test_vectors_agree_with_the_reference_implementation(cache, model):
    vectors = LocalEmbedder(cache, model).embed([case["text"] for case in REFERENCE[model]])
    cosines = (vectors * [case["vector"] for case in REFERENCE[model]]).sum(axis=1)
    assert cosines.min() > 0.97


def test_a_vector_does_not_depend_on_its_batch(cache):
    texts = [case["text"] for case in REFERENCE[LOCAL_MODEL]]
    embedder = LocalEmbedder(cache)
    assert np.array_equal(embedder.embed(texts)[1], embedder.embed(texts[1:2])[0])


def test_a_text_is_split_alike_before_and_after_the_whole_vocabulary_loads(cache, monkeypatch):
    prepare_once(LOCAL_MODEL, cache)
    splitter = pieces.Pieces(prepared_folder(LOCAL_MODEL, cache) / "pieces.model")
    texts = (ROOT / "README.zh-CN.md").read_text("utf-8").splitlines()
    texts.append("a\0b <s><unk> 𒀀𒀀 ﬁ①　Ａ" + "=" * 99)
    chance, ranges = random.Random(0), (range(0x80), range(0xD800), range(0x10000, 0x20000))
    for _ in range(200):
        texts.append("".join(chr(chance.choice(chance.choice(ranges))) for _ in range(20)))
    monkeypatch.setattr(pieces, "_WORTH_LOADING", math.inf)
    before = list(map(splitter.encode, texts))
    monkeypatch.setattr(pieces, "_WORTH_LOADING", 0)
    assert list(map(splitter.encode, texts)) == before


def test_a_damaged_index_of_pieces_is_written_again(tmp_path):
    model = sentencepiece_model_pb2.ModelProto()
    model.pieces.add(piece="<unk>", type=model.SentencePiece.UNKNOWN)
    for piece in ("▁tea", "▁", "s"):
        model.pieces.add(piece=piece, score=-1)
    (tmp_path / "pieces.model").write_bytes(model.SerializeToString())
    for damage in (b"", b"damaged"):
        (tmp_path / "pieces-index.npy").write_bytes(damage)
        assert pieces.Excerpts(tmp_path / "pieces.model").encode("teas ?") == [1, 3, 2, 0]
        assert np.load(tmp_path / "pieces-index.npy").size


def test_a_folder_stands_in_for_the_download_and_a_cut_off_one_leaves_nothing(cache, tmp_path):
    folder = shutil.copytree(download(LOCAL_MODEL), tmp_path / "model")
    weights = folder / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:1_000_000])
    embedder = LocalEmbedder(tmp_path / "cache", folder=folder)
    with pytest.raises(ModelError, match=str(folder)):
        embedder.embed(["hello"])
    weights.write_bytes(whole)
    assert np.array_equal(embedder.embed(["hello"]), LocalEmbedder(cache).embed(["hello"]))
    shutil.rmtree(tmp_path)


@settings(derandomize=True, max_examples=60)
@given(
    st.lists(st.sampled_from(["word", "中文字", "😀", "a" * 90, ".", "\n"]), min_size=1),
    st.integers(1, 60),
)
def test_passages_fit_the_window_and_cover_the_text(choices, repeats):
    words = [f"{piece}<{n}>" for n, piece in enumerate(choices * repeats)]
    parts = passages(" ".join(words))
    assert all(0 < len(part.encode()) <= PASSAGE_BYTES for part in parts)
    assert all(any(word in part for part in parts) for word in words)
