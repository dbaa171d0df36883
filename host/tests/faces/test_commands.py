import csv
import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import robot
from typer.testing import CliRunner

from facehil.cli import app
from facehil.errors import FacehilError
from facehil.evaluation import Sighting, enrol, evaluate, identify
from facehil.evaluation.sightings import Attendance
from facehil.frontends.downloads.orl import orl_folder
from facehil.frontends.inputs.pictures import read_picture
from facehil.recognisers.build.image import DoesNotFitError
from facehil.recognisers.gallery_file import load_gallery, save_gallery

BLANK = np.full((112, 92), 128, np.uint8)
OWN_RECOGNISER = """
import numpy as np
from facehil.recognisers.base import Scores
from facehil.recognisers.bits.paper import Paper

class Untrue(Paper):
    name = "untrue"
    def scorer(self, gallery):
        score = super().scorer(gallery)
        return lambda frames: Scores(score(frames).by_pattern - 1)

class Bloated(Paper):
    def tables(self, gallery):
        return {**super().tables(gallery), "ballast": np.ones(600_000, np.uint8)}
"""


def run(*arguments, exit_code=0):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == exit_code
    return json.loads(result.stdout)


def write_video(path, frames):
    path.parent.mkdir(exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, frames[0].shape[::-1])
    for frame in frames:
        writer.write(cv2.merge([frame] * 3))
    writer.release()
    return path


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    for person, name in ((1, "Zoë"), (2, "=李明"), (7, "absent")):
        (folder / name).mkdir()
        for photo in range(1, 5):
            shutil.copy(orl_folder() / f"s{person}/{photo}.pgm", folder / name)
    enrol(folder, folder / "team.gallery", target="reference")
    return folder / "team.gallery"


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN_RECOGNISER)
    return tmp_path / "own.py"


def test_the_device_and_the_reference_give_the_same_figures(photos, renode):
    device, reference = (evaluate(photos, "paper", enrol=2, target=t) for t in (renode, "reference"))
    assert device.figures == reference.figures
    assert (device.probes, device.run.mismatches, reference.run.cycles_worst) == (8, 0, None)
    assert 1000 < device.run.cycles_worst < 50_400


def test_a_device_that_differs_from_the_reference_fails_the_command(photos, own):
    assert run("evaluate", photos, "--recogniser", f"{own}:Untrue", exit_code=1)["mismatches"] == 8


def test_bad_files_are_named_and_a_faceless_probe_is_a_miss(photos, save):
    save(photos / "s1/5.png", BLANK)
    (photos / "s2/5.jpg").write_bytes(b"not a picture")
    result = run("evaluate", photos, "--enrol", 3, "--target", "reference")
    assert (result["recogniser"], result["probes"], result["rank1"]) == ("robust", 5, 4 / 5)
    assert (result["no_face"], result["unreadable"]) == ([f"{photos}/s1/5.png"], [f"{photos}/s2/5.jpg"])


def test_pictures_cut_to_the_face_are_noticed(photos, data_dir, tmp_path):
    for person in ("yaleB01", "yaleB02"):
        (tmp_path / "cut" / person).mkdir(parents=True)
        for path in sorted((data_dir / "yaleb" / person).iterdir())[:6]:
            shutil.copy(path, tmp_path / "cut" / person)
    assert evaluate(tmp_path / "cut", target="reference").detector == "cropped"
    assert evaluate(tmp_path / "cut", detector="blazeface", target="reference").skipped.no_face == []
    assert evaluate(photos, target="reference").detector == "blazeface"


def test_a_person_who_failed_to_enrol_is_missed_and_is_no_stranger(photos, save):
    save(photos / "s1/0.png", BLANK)
    result = evaluate(photos, "lbph", enrol=1, target="reference").as_json()
    assert (result["not_enrolled"], result["probes"], result["stranger_probes"]) == (["s1"], 13, 0)
    assert result["rank1"] <= 9 / 13


def test_unlisted_people_are_strangers_and_the_probes_leave_the_threshold_alone(photos, tmp_path):
    (tmp_path / "list.txt").write_text("s1/1.pgm\ns1/2.pgm\ns2/1.pgm\n")
    arguments = ("evaluate", photos, "--enrol-list", tmp_path / "list.txt", "--target", "reference")
    before = run(*arguments, "--recogniser", "lbph")
    assert (before["probes"], before["stranger_probes"], before["far"]) == (13, 8, 0)
    cv2.imwrite(photos / "s3/9.pgm", np.roll(read_picture(photos / "s1/1.pgm"), 2, axis=1))  # a twin
    after = run(*arguments, "--recogniser", "lbph")
    assert (after["threshold"], after["far"]) == (before["threshold"], 1 / 9)


def test_the_page_has_every_plot_and_keeps_names_as_text(photos, tmp_path):
    (photos / "s1").rename(photos / "<img src=x>")
    result = run(
        "evaluate", photos, "--recogniser", "paper", "--target", "reference", "--html", tmp_path / "e.html"
    )
    page = (tmp_path / "e.html").read_text()
    assert page.count("<svg") == 10
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
    assert "<image" not in page
    assert result["sweeps"]["side_light"][-1]["rank1"] < result["sweeps"]["side_light"][0]["rank1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"enrol": 4}, "none to probe with"),
        ({"enrol": 1, "enrol_list": "a"}, "not both"),
        ({"detector": "yolo"}, "No detector is called"),
        ({"far": 1}, "between 0 and 1"),
    ],
)
def test_a_senseless_evaluation_is_refused(photos, options, cause):
    with pytest.raises(FacehilError, match=cause):
        evaluate(photos, "paper", target="reference", **options)


def test_a_gallery_that_does_not_fit_is_refused_with_the_sizes(photos, own, tmp_path):
    with pytest.raises(DoesNotFitError, match=r"needs 6\d\d,\d+ bytes of flash.*524,288"):
        enrol(photos, tmp_path / "g", f"{own}:Bloated")
    assert not (tmp_path / "g").exists()


def test_a_group_photo_is_not_enrolled_as_one_person(photos, tmp_path, save, group_photo):
    path = save(photos / "s1/party.png", group_photo(5, 6))
    result = run("enrol", photos, "--out", tmp_path / "g", "--target", "reference")
    assert (result["enrolled"], result["several_faces"]) == (16, [str(path)])


@pytest.mark.parametrize("recogniser", ["robust", "paper", "lbph"])
def test_one_photo_of_one_person_keeps_strangers_out(tmp_path, recogniser, data_dir):
    own_photo = data_dir / "cmu/an2i/an2i_straight_neutral_open.png"
    enrol(own_photo, tmp_path / "g", recogniser, name="Ada", target="reference")
    assert identify(tmp_path / "g", own_photo, target="reference").attendance.present == ["Ada"]
    for stranger in ("s3", "s4"):
        assert identify(tmp_path / "g", orl_folder() / stranger, target="reference").attendance.present == []


def test_several_faces_are_named_drawn_and_listed(gallery, tmp_path, save, group_photo, renode):
    scene = save(tmp_path / "scene.png", group_photo(2, 30, 1))
    result = identify(gallery, scene, target=renode, draw=tmp_path / "out.png", attendance=tmp_path / "a.csv")
    assert [sighting.person for sighting in result.sightings] == ["=李明", None, "Zoë"]
    drawn = read_picture(tmp_path / "out.png", colour=True)
    for sighting in result.sightings:
        _, green, red = drawn[round(sighting.box.top), round(sighting.box.centre[0])]
        assert green > red if sighting.person else red > green
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as sheet:
        assert [row[:2] for row in csv.reader(sheet)][1:] == [
            ["'=李明", "yes"],
            ["absent", "no"],
            ["Zoë", "yes"],
        ]


def test_a_video_is_searched_and_drawn(gallery, tmp_path, group_photo):
    video = write_video(tmp_path / "in.avi", [group_photo(1, 30)] * 6 + [group_photo(30, 2)] * 2)
    result = run(
        "identify", gallery, video, "--target", "reference", "--every", 2, "--draw", tmp_path / "o.mp4"
    )
    named = [(face["name"], face["time_s"]) for face in result["faces"] if face["accepted"]]
    assert named == [("Zoë", 0), ("Zoë", 0.2), ("Zoë", 0.4), ("=李明", 0.6)]
    assert result["present"] == ["Zoë"]  # one frame is not enough
    assert cv2.VideoCapture(str(tmp_path / "o.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 4


def test_a_video_recorded_sideways_is_turned(gallery, tmp_path, group_photo):
    video = write_video(tmp_path / "in.mov", [np.rot90(group_photo(1)).copy()] * 3)
    content = bytearray(video.read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()
    video.write_bytes(content)
    assert identify(gallery, video, target="reference").attendance.present == ["Zoë"]


def test_a_camera_enrols_and_runs_until_interrupted(tmp_path, portrait, monkeypatch):
    video = write_video(tmp_path / "in.avi", [np.pad(portrait(1, 1), 20, mode="edge")] * 12)
    open_video = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: open_video(str(video) if number == 2 else ""))
    assert enrol("camera:2", tmp_path / "g", name="Ada", target="reference").faces == 3

    def stop_after_four(sighting):
        if sighting.frame == 3:
            raise KeyboardInterrupt

    result = identify(
        tmp_path / "g", "camera:2", target="reference", attendance=tmp_path / "a.csv", report=stop_after_four
    )
    assert result.pictures == 4
    assert "Ada,yes,4" in (tmp_path / "a.csv").read_text()
    with pytest.raises(FacehilError, match="no such camera"):
        identify(tmp_path / "g", "camera:1", target="reference")


def test_a_folder_goes_on_past_bad_files(gallery, tmp_path, save, portrait):
    save(tmp_path / "in/day/1.pgm", portrait(1, 5))
    save(tmp_path / "in/wall.png", BLANK)
    write_video(tmp_path / "in/wall.avi", [BLANK] * 2)
    (tmp_path / "in/cut.mp4").write_bytes(b"cut")
    result = identify(gallery, tmp_path / "in", target="reference", draw=tmp_path / "out")
    assert result.attendance.present == ["Zoë"]
    assert [path.name for path in result.skipped.no_face] == ["wall.avi", "wall.png"]
    assert [path.name for path in result.skipped.unreadable] == ["cut.mp4"]
    assert sorted(p.name for p in (tmp_path / "out").rglob("*.*")) == ["1.pgm.jpg", "wall.avi", "wall.png"]


def test_drawing_never_replaces_the_input(gallery, tmp_path, save):
    photo = save(tmp_path / "in/a.png", BLANK)
    for source, out in ((photo, photo), (photo.parent, photo.parent), (photo.parent, tmp_path)):
        with pytest.raises(FacehilError, match="could replace"):
            identify(gallery, source, target="reference", draw=out)


def test_a_gallery_cannot_name_code_to_run(gallery, tmp_path, own):
    enrolled = load_gallery(gallery)
    for name, cause in ((f"{own}:Untrue", "not built in"), ("paper", "Enrol again")):
        save_gallery(tmp_path / "g", enrolled._replace(gallery=replace(enrolled.gallery, recogniser=name)))
        with pytest.raises(FacehilError, match=cause):
            identify(tmp_path / "g", orl_folder() / "s1", target="reference")


def test_ones_own_recogniser_enrols_and_identifies(photos, tmp_path, own):
    enrol(photos, tmp_path / "g", f"{own}:Untrue", target="reference")
    result = identify(tmp_path / "g", photos / "s2/1.pgm", recogniser=f"{own}:Untrue", target="reference")
    assert result.attendance.present == ["s2"]


@pytest.mark.parametrize("name", ["=1+1", " @SUM(A1)", "-2", "a;=1", "\t=1"])
def test_no_cell_of_the_sheet_is_a_formula(tmp_path, name):
    attendance = Attendance([name])
    attendance.note(
        None, [Sighting(tmp_path.joinpath(name).relative_to(tmp_path), None, None, name, 0, None, None)]
    )
    attendance.write(tmp_path / "a.csv")
    for separator in ",;\t":
        cells = (tmp_path / "a.csv").read_text().replace("\n", separator).split(separator)
        assert not any(cell.strip('" ').startswith(tuple("=+-@")) for cell in cells)


def test_text_patterns_stand_in_for_photos(photos, tmp_path, renode):
    assert run("patterns", photos, "--out", tmp_path / "bits")["patterns"] == 16
    (tmp_path / "bits/s1/9.txt").write_text(("10" * 64 + "\n") * 128)
    for recogniser in ("paper", "wisard"):
        result = evaluate(tmp_path / "bits", recogniser, enrol=3, target=renode)
        assert (result.probes, result.run.mismatches) == (5, 0)
        assert result.figures["rank1"].value >= 3 / 5
    for recogniser in ("robust", "lbph"):
        with pytest.raises(FacehilError, match="paper or wisard"):
            evaluate(tmp_path / "bits", recogniser, target="reference")


def test_the_keywords_gate_a_users_faces(photos, tmp_path):
    (tmp_path / "own.robot").write_text(f"""
*** Settings ***
Library    FaceHil

*** Test Cases ***
Named
    Enrol Faces    {photos}    {tmp_path}/g    paper
    ${{names}}=    Identify Faces    {tmp_path}/g    {photos}/s3/1.pgm
    Should Be Equal    ${{names}}    ['s3']    type=list
Gated
    ${{result}}=    Evaluate Faces    recogniser=paper    enrol=2
    Check Figure    cycles    ${{result.cycles_worst}}    at_most=50400
    Check Figure    named    ${{result.rank1}}    at_least=1.01    unit=share
""")
    variables = [f"FACES:{photos}", f"REPORTS:{tmp_path}/reports"]
    assert (
        robot.run(tmp_path / "own.robot", outputdir=tmp_path / "out", variable=variables, console="none") == 1
    )
    assert "named: expected at least 101%" in (tmp_path / "out/output.xml").read_text()
