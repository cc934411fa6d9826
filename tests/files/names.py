"""Names that are hard to carry through files."""

import unicodedata

from hypothesis import strategies as st

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "'=x", "''-5"]
ORDINARY = [
    "007",
    "1e5",
    "NA",
    "-5",
    "'tis",
    "O'Neil`}) //",
    'say "hi", twice',
    "\x1b[31mred",
    "a\rb",
]

ids = (
    st.text(
        st.one_of(st.sampled_from("=+-@'\",;\t\n\r 01.e"), st.characters(codec="utf-8")), max_size=8
    )
    .map(
        lambda text: unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\u202f", " "))
    )
    .filter(lambda text: text and text[0].isprintable() and text[-1].isprintable())
    .filter(lambda text: text == text.strip())
)
