"""A flat camera folder takes its names from a label sheet."""

import pytest

from facehil.errors import FacehilError
from facehil.frontends.inputs.folders import list_folder

ROWS = "DSC00001.jpg,Zoë\nDSC00002.jpg,Bo\nDSC00010.jpg,Zoë\n"


@pytest.fixture
def camera(tmp_path):
    (tmp_path / "camera").mkdir()
    for number in (1, 2, 10, 11):
        (tmp_path / f"camera/DSC{number:05}.jpg").touch()
    return tmp_path / "camera"


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("labels.csv", f"file,person\n{ROWS}"),
        ("who.csv", ROWS),
        ("../camera.csv", f"\ufeffOur team\r\n\r\nDatei;Wer\r\n{ROWS.replace(',', ' ; ')};\r\n"),
        (
            "../labels.csv",
            "Zoë\tdsc00001\nBo\tC:\\camera\\DSC00002.JPG\nzoe\u0308\t./DSC00010.jpg\n\tDSC00011",
        ),
        ("Labels.CSV", 'id,name,photo\n1,Zoë,DSC00001.jpg\n2,"Bo",DSC00002.jpg\n3,Zoë,DSC00010.jpg'),
    ],
)
def test_the_sheet_names_the_people(camera, place, text):
    (camera / place).write_text(text)
    listing = list_folder(camera)
    assert [(path.stem[-2:], person) for path, person in listing.entries] == [
        ("02", "Bo"),
        ("01", "Zoë"),
        ("10", "Zoë"),
    ]
    assert listing.ignored == (camera / "DSC00011.jpg",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"DSC00009.jpg,Bo\n{ROWS}".encode(), "Line 1 .*DSC00009"),
        (f"{ROWS}DSC00001.jpg,Bo".encode(), "Line 4 .*to Bo, and an earlier one to Zoë"),
        (b"DSC00001.jpg,../Bo", "Line 1 .*could not be a folder's"),
        (b"DSC00001.jpg,Bo,left", "which column"),
        (b"person,first_seen_in\nBo,DSC00001.jpg", "attendance sheet"),
        (b"a,b", "none of the photos"),
        (ROWS.encode("cp1252"), "UTF-8"),
        (ROWS.encode("utf-16"), "UTF-8"),
    ],
)
def test_an_unclear_sheet_is_refused(camera, content, message):
    (camera / "labels.csv").write_bytes(content)
    with pytest.raises(FacehilError, match=message):
        list_folder(camera)


def test_another_table_does_not_rename_photos_that_have_names(tmp_path):
    (tmp_path / "Ada.jpg").touch()
    (tmp_path / "staff.csv").write_text("Ada,engineer")
    assert [person for _, person in list_folder(tmp_path).entries] == ["Ada"]
