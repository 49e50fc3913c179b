import cubenb as cb
from cubenb import lang, vocabulary


def test_lang_lists_the_whole_vocabulary_and_cube():
    assert sorted(lang.__all__) == sorted([*vocabulary.__all__, "cube"])


def test_every_public_name_loads():
    assert [name for name in dir(cb) if not hasattr(cb, name)] == []


def test_both_tensors_make_the_same_annotation():
    assert cb.Tensor[lang.f32, 2] == lang.Tensor[lang.f32, 2]
