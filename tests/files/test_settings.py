import pytest

from coterie import files
from coterie.core.errors import InputError
from coterie.settings import Settings


def test_keys_and_keywords_match_in_any_letter_case():
    typed = """
        [Types]
        Schema = "Socionics"
        [Types.Ties]
        Pays = [[1]]
        [GROUPS]
        Use\u00a0= ["Ties"]
        options = ["Ties"]
        [cooperation]
        mind = "Theory of Mind"
    """
    assert Settings.from_toml(typed).declared() == {
        "types": {"schema": "socionics", "ties": {"Pays": [[1]]}},
        "groups": {"use": ["ties"], "options": ["Ties"]},
        "cooperation": {"mind": "theory-of-mind"},
    }
    assert Settings.from_toml("groups.max = 3").overridden("groups", {"MAX": 4}).groups.max == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[groups]\n# maxx = 1\nmaxx = 3",
            "line 3: there is no setting groups.maxx. Did you mean 'max'?",
        ),
        ("\n[grups]\nmax = 3", "line 2: there is no setting grups. Did you mean 'groups'?"),
        ("prior = [1]", "line 1: there is no setting prior. It belongs under [types]."),
        (
            "[features]\nuse = 'a'\n[groups]\nuse = ['x']",
            "line 4: groups.use, item 1 should be 'features', ",
        ),
        ("[groups]\nmax = 'six'", "line 2: groups.max should be a whole number, but is 'six'."),
        ("[types]\nnames = 'x'", "line 2: types.names should be a list, but is 'x'."),
        ("[features]\nmissing = [[1]]", "line 2: features.missing, item 1 should be a string"),
        ("[groups]\nmin = 4\nmax = 3", "line 1: groups: max is 3"),
        (
            "[cooperation]\npayoffs = { reward = 1 }",
            "line 2: cooperation.payoffs.sucker is missing.",
        ),
        ("[groups]\nsizes = “equal”", "straight quotation marks"),
        ("[groups]\nsizes = equal", "'sizes = equal'. Text needs quotation marks"),
        ("[groups]\nspread = 0,1", "decimal point"),
    ],
)
def test_faults_name_the_line_and_the_remedy(text, message):
    with pytest.raises(InputError) as raised:
        Settings.from_toml(text)
    assert message in str(raised.value)


def test_settings_must_be_utf_8(folder):
    with pytest.raises(InputError, match="encoding UTF-8"):
        files.read_settings(folder.save("model.toml", "# é".encode("cp1252")))
