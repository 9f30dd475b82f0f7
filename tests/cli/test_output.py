"""Users' text on its way to a spreadsheet or a report."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from waum.tool.output import protected, public, unescaped

CHANGED = (
    "=1+1 @a -x 007 1.10 1.1 1e5 2E-3 +5 3/4 1-2 MAR1 Sept2 1-Dec 2020-01-02T10:00 1:30 5% $5 (5)"
)
CHANGED += " 1,000 TRUE false 123456789012 9am '007"
UNCHANGED = "0 7 -7 12345678901 t12 e5 img007 1.jpg market1 may 3F6HPJW4 cat it's 'a é"


def test_what_a_spreadsheet_would_change_is_protected():
    assert [protected(text) for text in CHANGED.split()] == [f"'{t}" for t in CHANGED.split()]
    assert [protected(text) for text in UNCHANGED.split()] == UNCHANGED.split()


@given(st.text("'=-01.e x", max_size=6))
def test_what_we_write_we_read_back(text):
    assert unescaped(protected(text)) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("https://x.org/a.jpg?X-Amz-Signature=s3cret&b=1", "s3cret"),
        ("/data/a.jpg?s3crets3crets3cret", "s3cret"),
        ("see https://x.org/a#access_token=s3cret&b=1 here", "s3cret"),
        ("a.jpg?sig=s3cret", "s3cret"),
        ("x.org/a?sig=s3cret", "s3cret"),
        ("ann.lee+work@uni.ac.uk", "ann"),
        ("left out, such as 'ann@x.org'", "ann"),
    ],
)
def test_secrets_go_and_ids_stay_apart(text, secret):
    assert secret not in public(text) and public(text) != public(text.replace(secret, secret * 2))


def test_other_text_is_left_as_it_is():
    texts = ["Is it a cat? Yes", "Really?Unbelievable", "yes/no?x=1", "#ThrowbackThursday"]
    for text in [*texts, "icon@2x.png", "@ann", "https://x.org/a.jpg", "https://x.org/a#top"]:
        assert public(text) == text
