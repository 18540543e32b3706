"""Sentence embeddings from a small encoder, against NumPy on each text alone."""

import asyncio
import gc
import threading

import numpy as np
import pytest
import text_samples
from gi.repository import Gio
from support import PATIENCE, fails, fails_in_gio, finish, iterate_until
from tensorflow_g import Tfg

WORDS = ["the", "cat", "dog", "sleep", "中", "."]


@pytest.fixture
def tokenizer(tmp_path):
    return Tfg.Tokenizer.load(text_samples.write_folder(tmp_path) / "vocab.txt")


@pytest.fixture(scope="module")
def model():
    return Tfg.Model.load(text_samples.create_encoder())


def draw(*lengths):
    random = np.random.default_rng(0)
    return [" ".join(random.choice(WORDS, length)) for length in lengths]


def assert_embeds(vectors, texts, n_words=510):
    expected = [text_samples.embed(text.split()[:n_words]) for text in texts]
    assert vectors.numpy().dtype == "float32"
    np.testing.assert_allclose(vectors.numpy(), expected, atol=1e-5)


def test_embeddings_are_masked_means_of_unit_length(tokenizer, model):
    texts = draw(3, 0, 40, 1, 700, 6, 7)
    vectors = finish(lambda *end: tokenizer.embed_async(model, texts, *end), tokenizer.embed_finish)
    assert_embeds(vectors, texts)
    tokenizer.props.max_length = 21
    assert_embeds(tokenizer.embed(model, texts), texts, 19)
    assert tokenizer.embed(model, []).shape == (0, text_samples.WIDTH)


def test_model_takes_what_encode_gives(tokenizer, model):
    mean = model.run(tokenizer.encode("the cat"))["last_hidden_state"].numpy().mean(1)
    assert_embeds(Tfg.array(mean / np.linalg.norm(mean)), ["the cat"])


def test_fixed_shapes_are_filled(tokenizer):
    texts = draw(3, 30, 5, 1)
    assert_embeds(
        tokenizer.embed(Tfg.Model.load(text_samples.create_encoder((3, 12))), texts), texts, 10
    )


def watch(see):
    """A model that calls `see` with the shape of each batch."""

    class Watch(Tfg.CustomOp):
        def do_forward(self, call):
            see(call.get_input(0).shape)
            call.assign(0, call.get_input(0))
            return True

    ids = Tfg.Symbol.new_custom(Watch(), [Tfg.sym.variable("input_ids")], None)
    states = Tfg.sym.take(Tfg.sym.variable("words"), ids, axis=0)
    outputs = Tfg.Symbol.new_group([states, Tfg.sym.variable("attention_mask")])
    return Tfg.Model.new(outputs, {"words": Tfg.array(text_samples.WORDS)})


def test_many_texts_take_small_batches_of_few_shapes(tokenizer, model):
    lengths = np.random.default_rng(0).geometric(0.05, 4500)
    texts, shapes = draw(*lengths), []
    assert_embeds(tokenizer.embed(model, texts), texts)

    tokenizer.embed(watch(shapes.append), texts)
    sizes = np.prod(shapes, axis=1)
    assert len(set(shapes)) <= 16 and sizes.max() <= 1024
    assert sizes.sum() < 1.35 * (lengths + 2).sum()


def test_cancelling_ends_the_call_and_drops_later_batches(tokenizer):
    started, resumed, ended = threading.Event(), threading.Event(), threading.Event()
    cancellable, results, shapes = Gio.Cancellable(), [], []

    def hold(shape):
        shapes.append(shape)
        started.set()
        resumed.wait(PATIENCE)

    model = watch(hold)
    tokenizer.embed_async(model, ["cat"] * 1000, cancellable, lambda _, end: results.append(end))
    assert started.wait(PATIENCE)
    cancellable.cancel()
    iterate_until(lambda: results)
    with fails_in_gio("CANCELLED"):
        tokenizer.embed_finish(results.pop())

    # The call's thread holds the model until it stops.
    reference = model.weak_ref(ended.set)
    del model
    gc.collect()
    resumed.set()
    assert ended.wait(PATIENCE) and reference() is None
    assert len(shapes) == 1


def test_unfit_models_are_refused(tokenizer, model):
    ids, mask, image = map(Tfg.sym.variable, ["input_ids", "attention_mask", "image"])
    with fails("INVALID_ARGUMENT", "takes “image”"):
        tokenizer.embed(Tfg.Model.new(image + ids), "a")
    with fails("INVALID_ARGUMENT", "must take input_ids and attention_mask"):
        tokenizer.embed(Tfg.Model.new(ids + ids), "a")
    with fails("SHAPE", "a vector for each token"):
        tokenizer.embed(Tfg.Model.new(ids + mask), "a")


def test_calls_are_awaited(tmp_path, model):
    async def embed():
        path = text_samples.write_folder(tmp_path) / "tokenizer.json"
        tokenizer = await Tfg.Tokenizer.load_async(path)
        return await tokenizer.encode_async("cat"), await tokenizer.embed_async(model, "cat")

    fields, vectors = asyncio.run(embed())
    assert fields["input_ids"].numpy().tolist() == [[2, 8, 3]]
    assert_embeds(vectors, ["cat"])
