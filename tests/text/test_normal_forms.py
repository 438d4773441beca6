import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loom_cli.text.normal_forms import normal_form

# Combining marks of several classes, characters that decompose into marks, and ones that compose without.
PIECES = [
    "a",
    "\u0316",
    "\u0301",
    "\u0327",
    "\u0344",
    "\u0f73",
    "\uff9e",
    "\u304b",
    "\u1112",
    "\u1161",
    "\u01fa",
]


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFKD"])
@given(st.lists(st.tuples(st.lists(st.sampled_from(PIECES), max_size=4), st.integers(1, 200)), max_size=4))
def test_it_equals_the_standard_library(form, runs):
    text = "".join("".join(pieces) * times for pieces, times in runs)
    assert normal_form(form, text) == unicodedata.normalize(form, text)
