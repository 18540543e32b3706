"""Tfg.Tokenizer on a small vocabulary. test_text_oracles.py checks CASES against tokenizers."""

import gzip
import json

import numpy as np
import pytest
from gi.repository import Gio
from support import assert_same, fails, fails_in_gio, finish
from tensorflow_g import Tfg
from text_samples import TOKENS, added, describe

CASED = {"normalizer": {"lowercase": False}}
EXTRA = {
    "added_tokens": [
        added("[MASK]", id=4, special=True),
        added("Foé", normalized=True),
        added("<w>", single_word=True),
        added("<w>>"),
        added("x y", normalized=True),
    ]
}
# What differs from the usual tokenizer.json, a text, and its tokens.
CASES = [
    ({}, "", ""),
    ({}, " \t\r\n", ""),
    ({}, "The CATS sleep.", "the cat ##s sleep ."),
    ({}, "unbelievable,unbelievablex", "un ##believ ##able , [UNK]"),
    (
        {},
        "internationalization internationalisations",
        "internationalization internationalisation ##s",
    ),
    ({}, "internationalizatio", "[UNK]"),
    ({}, "Café CAFE\u0301 İSTANBUL ΟΔΟΣ", "cafe cafe istanbul οδοσ"),
    ({}, "한 a中文b 字", "ᄒ ##ᅡ ##ᆫ a 中 文 b [UNK]"),
    ({}, "😀😀 a😀\ufe0f 😀\u200d😀 🎉", "😀 ##😀 a ##😀 😀 ##😀 [UNK]"),
    ({}, "c\0a\x7ft\xad\ufffd\ue000\x0bs\x85", "cat ##s"),
    ({}, "a\xa0b\u3000a\u2028b\u200ba", "a b a b ##a"),
    ({}, "a$b—a€b", "a $ b — [UNK]"),
    ({}, "Ⅳ Ⓐ", "ⅳ ⓐ"),
    # Marks are sorted, and one that Unicode 8 lacks is no accent.
    ({}, "a\U0001d16d\u0301\U0001d165 a\u08d4", "a ##\U0001d165 ##\U0001d16d a ##\u08d4"),
    ({}, "a" * 100, "a" + " ##a" * 99),
    ({}, "a" * 101 + " b", "[UNK] b"),
    ({}, "😀" * 100, "😀" + " ##😀" * 99),
    ({}, "cafés 中 " * 700, "cafe ##s 中 " * 700),
    ({}, "a[MASK]b [mask] [MASK", "a [MASK] b [ [UNK] ] [ [UNK]"),
    (CASED, "café Café 한", "café [UNK] 한"),
    ({"normalizer": {"strip_accents": False}}, "CAFÉ İ", "café i̇"),
    ({"normalizer": {"lowercase": False, "strip_accents": True}}, "café A", "cafe [UNK]"),
    ({"normalizer": {"handle_chinese_chars": False}}, "中文 中", "[UNK] 中"),
    ({"normalizer": {"clean_text": False}}, "a\x0bb\x85a\x01", "a b [UNK]"),
    ({"normalizer": None}, "a A café", "a [UNK] café"),
    ({"model": {"max_input_chars_per_word": 3}}, "cat cats", "cat [UNK]"),
    ({"model": {"continuing_subword_prefix": ""}}, "catdog", "cat dog"),
    (EXTRA, "aFOEb x\tY", "a Foé b x_y"),
    (EXTRA, "<w> a<w> .<w>>a", "<w> a [UNK] [UNK] [UNK] . <w>> a"),
]


@pytest.fixture
def load(tmp_path):
    def write_and_load(contents=None, **changes):
        path = tmp_path / "tokens"
        path.write_bytes(json.dumps(describe(**changes)).encode() if contents is None else contents)
        return Tfg.Tokenizer.load(path)

    return write_and_load


def spell(tokenizer, *texts):
    rows = tokenizer.encode(*texts)["input_ids"].numpy().tolist()
    return [" ".join(tokenizer.lookup_token(i).replace(" ", "_") for i in row) for row in rows]


@pytest.mark.parametrize(("changes", "text", "tokens"), CASES, ids=range(len(CASES)))
def test_text_is_split(load, changes, text, tokens):
    assert spell(load(**changes), text)[0].split() == ["[CLS]", *tokens.split(), "[SEP]"]


def test_batch_is_padded_and_masked(load):
    tokenizer = load()
    fields = tokenizer.encode(["a b", ""], ["cat", "a"])
    assert list(fields) == ["input_ids", "attention_mask", "token_type_ids"]
    assert_same(fields["input_ids"], np.int32([[2, 5, 6, 3, 8, 3], [2, 3, 5, 3, 0, 0]]))
    assert_same(fields["attention_mask"], np.int32([[1] * 6, [1, 1, 1, 1, 0, 0]]))
    assert_same(fields["token_type_ids"], np.int32([[0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 0, 0]]))

    tokenizer.props.padding_multiple = 4
    assert tokenizer.encode(["a b a"])["input_ids"].shape == (1, 8)
    assert tokenizer.encode([])["input_ids"].shape == (0, 0)


def test_large_batch_keeps_its_order(load):
    counts = np.random.default_rng(0).integers(40, size=3000)
    ids = load().encode("cat " * count for count in counts)["input_ids"].numpy()
    np.testing.assert_array_equal((ids == TOKENS.index("cat")).sum(1), counts)


def test_file_sets_truncation_and_padding(load):
    padding = {"strategy": {"Fixed": 5}, "pad_id": 4, "pad_type_id": 1}
    tokenizer = load(truncation={"max_length": 5}, padding=padding)
    assert spell(tokenizer, "a") == ["[CLS] a [SEP] [MASK] [MASK]"]
    assert_same(tokenizer.encode("a")["token_type_ids"], np.int32([[0, 0, 0, 1, 1]]))
    assert spell(tokenizer, "a unbelievable " * 100_000) == ["[CLS] a un ##believ [SEP]"]
    tokenizer.set_properties(max_length=0, padding_multiple=1)
    assert tokenizer.encode("a " * 100_000)["input_ids"].shape == (1, 100_002)


@pytest.mark.parametrize(
    ("given", "kept"), [((9, 9), (2, 3)), ((30, 20), (3, 2)), ((1, 9), (1, 4)), ((9, 0), (5, 0))]
)
def test_longer_text_of_a_pair_gives_way(load, given, kept):
    row = spell(load(truncation={"max_length": 8}), "a " * given[0], "b " * given[1])[0]
    assert (row.count("a"), row.count("b")) == kept


PIECES = [{"ids": [4, 2]}, {"seq": "A"}]
ENDS = {"cls": ["[CLS]", 2], "sep": ["[SEP]", 3]}


@pytest.mark.parametrize(
    ("processor", "tokens", "types"),
    [
        (None, "a b", [0, 1]),
        ({"type": "BertProcessing", **ENDS}, "[CLS] a [SEP] b [SEP]", [0, 0, 0, 1, 1]),
        ({"type": "RobertaProcessing", **ENDS}, "[CLS] a [SEP] [SEP] b [SEP]", [0] * 6),
        (
            {"single": PIECES, "pair": [{"seq": "B", "type_id": 2}, *PIECES]},
            "b [MASK] [CLS] a",
            [2, 0, 0, 0],
        ),
    ],
)
def test_special_tokens_follow_the_file(load, processor, tokens, types):
    tokenizer = load(post_processor=processor)
    assert spell(tokenizer, "a", "b") == [tokens]
    assert_same(tokenizer.encode("a", "b")["token_type_ids"], np.int32([types]))


def test_tokens_and_ids_are_looked_up(load):
    tokenizer = load(**EXTRA)
    assert tokenizer.props.n_tokens == len(TOKENS) + 4
    assert [tokenizer.lookup_id(token) for token in TOKENS] == list(range(len(TOKENS)))
    assert [tokenizer.lookup_id(token) for token in ["Foé", "cow", ""]] == [len(TOKENS), -1, -1]
    assert [tokenizer.lookup_token(i) for i in [8, -1, 999]] == ["cat", None, None]


@pytest.mark.parametrize(
    "contents",
    [
        "\n".join(TOKENS).encode(),
        (" \r\n".join(TOKENS) + "\r\n \r\n\r\n").encode("utf-8-sig"),
        gzip.compress("\r".join(TOKENS).encode("utf-16")),
        json.dumps(describe(), indent=2, ensure_ascii=False).encode("utf-16"),
    ],
    ids=["plain", "windows", "gzip", "json"],
)
def test_forms_of_a_file_give_the_same_ids(load, contents):
    assert load(contents).props.n_tokens == len(TOKENS)
    fields = load(contents).encode(["The[MASK]cats", "a"], ["b", "b"])
    assert_same(
        fields["input_ids"], np.int32([[2, 7, 4, 8, 13, 3, 6, 3], [2, 5, 3, 6, 3, 0, 0, 0]])
    )


def test_list_of_tokens_shows_its_case(load):
    tokenizer = load("\n".join(["{", '"', "", *TOKENS, "Cat"]).encode())
    assert tokenizer.lookup_id("[PAD]") == 3
    assert spell(tokenizer, "Cat café") == ["[CLS] Cat café [SEP]"]
    tokenizer.props.lowercase = True
    assert spell(tokenizer, "Cat café") == ["[CLS] cat cafe [SEP]"]


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"model": {"type": "BPE"}, "pre_tokenizer": {"type": "ByteLevel"}}, "model “BPE”"),
        ({"model": {"type": None, "merges": []}}, "model “BPE”"),
        ({"model": {"type": None, "vocab": [["a", 0.5]]}}, "model “Unigram”"),
        ({"normalizer": {"type": "NFKC"}}, "normalizer “NFKC”"),
        ({"pre_tokenizer": {"type": "Whitespace"}}, "pre_tokenizer “Whitespace”"),
        ({"piece_normalizer": {"type": "Prepend"}}, "piece_normalizer “Prepend”"),
        ({"post_processor": {"type": "ByteLevel"}}, "post_processor “ByteLevel”"),
        ({"truncation": {"strategy": "OnlySecond"}}, "truncation “OnlySecond”"),
        ({"padding": {"direction": "Left"}}, "padding “Left”"),
    ],
)
def test_other_kinds_are_refused_by_name(load, changes, name):
    with fails("NOT_SUPPORTED", f"tokens: the {name} is not supported"):
        load(**changes)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (b"", "lacks the token “[UNK]”"),
        (b"[UNK]\n[SEP]\n", "lacks the token “[CLS]”"),
        (b"[UNK]\ncaf\xe9\n", "line 2: this is not UTF-8"),
        pytest.param(b"a\n" + b"b" * 1001, "more than 1000 bytes", id="long"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b'{"do_lower_case": true}', "has no “model”"),
        (b'{"model": {"vocab": {"a"', "truncated"),
        ({"model": {"vocab": {"[UNK]": -1}}}, "“[UNK]” is missing, or has a value"),
        ({"model": {"unk_token": "<unk>"}}, "lacks the token “<unk>”"),
        ({"added_tokens": [3]}, "“added_tokens”"),
        ({"post_processor": {"single": []}}, "“single”"),
        ({"post_processor": {"special_tokens": {}}}, "“ids”"),
    ],
)
def test_damage_is_named(load, damage, message):
    with fails("FORMAT", message):
        load(damage) if isinstance(damage, bytes) else load(**damage)


def test_file_named_json_is_read_as_that(tmp_path):
    (tmp_path / "tokenizer.json").write_text("// Note\n" + json.dumps(describe()))
    with fails("FORMAT", "at byte 0: JSON needs a value"):
        Tfg.Tokenizer.load(tmp_path / "tokenizer.json")


def test_mistakes_are_errors(load):
    with fails("INVALID_ARGUMENT", "1 ≠ 2"):
        load().encode(["a", "b"], ["a"])
    with fails("INVALID_ARGUMENT", "no room for the 3 special tokens"):
        load(truncation={"max_length": 2}).encode("a", "b")
    with fails("INVALID_ARGUMENT", "no vocabulary"):
        Tfg.Tokenizer().encode("a")
    with fails("OUT_OF_MEMORY", "tokens of shape (100000, "):
        load(padding={"pad_to_multiple_of": 2**31 - 1}).encode(["a"] * 100_000)
    with pytest.raises(TypeError, match="texts must be strings"):
        load().encode(["a", None])


def test_loading_and_encoding_are_asynchronous(tmp_path):
    path = tmp_path / "vocab.txt"
    path.write_text("\n".join(TOKENS))
    tokenizer = finish(lambda *end: Tfg.Tokenizer.load_async(path, *end), Tfg.Tokenizer.load_finish)

    def start(*end):
        tokenizer.encode_async("a b", None, *end)
        tokenizer.props.max_length = 3

    assert_same(finish(start, tokenizer.encode_finish)["input_ids"], np.int32([[2, 5, 6, 3]]))

    cancelled = Gio.Cancellable()
    cancelled.cancel()
    with fails_in_gio("CANCELLED"):
        finish(lambda _, end: start(cancelled, end), tokenizer.encode_finish)
