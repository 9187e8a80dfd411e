import pytest

from bigex import BigexError
from bigex.stats.contrasts import weights_of
from bigex.steps.design import Term

NAMES = ["Brain", "Brain - Cortex (BA9)", "C57BL/6J", "CD4+", "DBA/2J", "a,b", "10", "2"]
BY = Term.of("group", NAMES, as_classes=True)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("Brain - Cortex (BA9) - Brain", {"Brain - Cortex (BA9)": 1, "Brain": -1}),
        ("DBA/2J-C57BL/6J", {"DBA/2J": 1, "C57BL/6J": -1}),
        (" -CD4+ + a,b ", {"CD4+": -1, "a,b": 1}),
        ("(10 + 2)/2 − Brain", {"10": 0.5, "2": 0.5, "Brain": -1}),
        ("2*10 - 2 - .5 * (Brain + CD4+)", {"10": 2, "2": -1, "Brain": -0.5, "CD4+": -0.5}),
        ("-2*Brain + CD4+*2", {"Brain": -2, "CD4+": 2}),
        ("a,b=1, CD4+ = -1/2,2=-.5", {"a,b": 1, "CD4+": -0.5, "2": -0.5}),
    ],
)
def test_names_may_hold_any_sign(text, weights):
    found = dict(zip(BY.levels, weights_of(text, BY), strict=True))
    assert found == dict.fromkeys(NAMES, 0) | weights


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        ("Brain - ", "Cannot read"),
        ("(Brain - 2", "Cannot read"),
        ("Brain CD4+", "Cannot read"),
        ("Brain / CD4+", "no sample has|Cannot read"),
        ("Brain - Brainy", "'Brainy'. Did you mean 'Brain'"),
        ("Brain - Brain", "compares nothing"),
        ("(Brain - 2)/0", "compares nothing"),
        ("", "compares nothing"),
        ("Brain + 2 - 10", "add up to 1"),
        ({"Brain": "1"}, "weights by class"),
        ([], "weights by class"),
    ],
)
def test_mistakes(contrast, message):
    with pytest.raises(BigexError, match=message):
        weights_of(contrast, BY)


@pytest.mark.parametrize("text", ["dose=10 - dose=0", "dose=10–dose=0", "dose=0=-1,dose=10=1"])
def test_names_that_look_like_weights(text):
    by = Term.of("group", ["dose=0", "dose=10"], as_classes=True)
    assert list(weights_of(text, by)) == [-1, 1]
