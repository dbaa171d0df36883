"""Figure tables and chips, as people type them."""

from facehil.results.catalogue import define, read_catalogue
from facehil.results.figure import Context


def test_the_letter_case_of_a_keyword_does_not_matter():
    context = Context("renode", "stand-in", "gcc 12", "orl")
    definition = define("a.b", {"unit": "Share ", "better": "HIGHER"}, context)
    assert (definition.unit, definition.better) == ("share", "higher")
    assert define("a.b", {"unit": "MHz"}, context).unit == "MHz"


def test_hidden_files_are_no_figure_tables(tmp_path):
    (tmp_path / "a.toml").write_text("[b]\nat_most = 1\n")
    (tmp_path / "._a.toml").write_bytes(b"\x00\x05\x16\x07")
    (tmp_path / ".#a.toml").symlink_to("an editor's lock")
    assert read_catalogue([tmp_path]) == {"a.b": {"at_most": 1}}
