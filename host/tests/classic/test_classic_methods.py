"""What the five recognisers promise, checked on their twins."""

import cv2
import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import cdist

from facehil.errors import FacehilError
from facehil.frontends.face import Box, Face
from facehil.link.messages import UNSCORED, Frame
from facehil.recognisers import load_recogniser
from facehil.recognisers.classic.cbir import LINKAGES, Cbir
from facehil.recognisers.classic.grey import FULL_SCORE, halve
from facehil.recognisers.classic.histograms import CELL_ENERGY, SIDE, Histograms, describe
from facehil.recognisers.classic.subspace import learn_fisherfaces
from grey_pictures import any_face, assorted_faces, face_of, picture

NAMES = ("lbph", "eigen", "fisher", "lbp", "cbir")


def smooth_faces(count, first_seed=0):
    return [face_of(picture("smooth", first_seed + i, SIDE)) for i in range(count)]


def scores(recogniser, gallery, faces):
    return recogniser.scorer(gallery)([recogniser.encode(face, gallery) for face in faces]).by_pattern


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("people", [1, 2, 9])
def test_one_photo_a_person_matches_itself_and_no_stranger(name, people):
    recogniser, faces, names = load_recogniser(name), smooth_faces(people), list("ihgfedcba"[:people])
    gallery = recogniser.enrol(faces, names)
    own = scores(recogniser, gallery, faces)
    assert [gallery.person(pattern) for pattern in own.argmax(axis=1)] == names
    # A template of lbp is a third mirror image, and these faces are far from symmetric.
    assert own.max(axis=1) == pytest.approx(FULL_SCORE, rel=0.1 if name == "lbp" else 0.02)
    assert own.max() <= FULL_SCORE
    assert scores(recogniser, gallery, smooth_faces(20, 100)).max() < 0.85 * FULL_SCORE


@pytest.mark.parametrize("name", NAMES)
def test_blank_and_repeated_photos_enrol(name):
    recogniser, blank = load_recogniser(name), face_of(picture("flat", 0, SIDE))
    gallery = recogniser.enrol([blank] * 6, list("aaabbb"))
    assert 0 <= scores(recogniser, gallery, [blank]).max() <= FULL_SCORE


@pytest.mark.parametrize("name", NAMES)
def test_no_faces_and_foreign_frames_are_refused(name):
    recogniser = load_recogniser(name)
    with pytest.raises(FacehilError, match="at least one face"):
        recogniser.enrol([], [])
    with pytest.raises(FacehilError, match="grey frames"):
        recogniser.scorer(recogniser.enrol(smooth_faces(1), ["a"]))([Frame(60, 60, bytes(450))])


@given(strategies.lists(any_face(SIDE), min_size=1, max_size=12))
def test_no_cell_of_a_pattern_or_a_centre_passes_the_kernels_bound(faces):
    for recogniser in map(load_recogniser, ("lbp", "cbir")):
        levels = Histograms.from_tables(recogniser.enrol(faces, ["a"] * len(faces)).arrays, "lbp").levels
        assert np.square(levels.astype(int)).sum(axis=2).max() <= CELL_ENERGY


def test_histograms_ignore_any_change_of_light_that_keeps_the_order_of_greys():
    grey = picture("noise", 1, SIDE) // 2
    assert np.array_equal(describe(grey[None]), describe(2 * grey[None] + 1))


def test_lbp_scores_are_cosines():
    recogniser, faces = load_recogniser("lbp"), assorted_faces(14, SIDE)
    gallery = recogniser.enrol(faces, ["a"] * 14)
    probes = describe(np.stack([recogniser.pixels(face) for face in faces]))
    templates = Histograms.from_tables(gallery.arrays, "lbp").levels
    cosines = 1 - cdist(probes.reshape(14, -1), templates.reshape(14, -1), "cosine")
    assert scores(recogniser, gallery, faces) / FULL_SCORE == pytest.approx(cosines, abs=2e-4)


def test_lbp_levels_the_eyes():
    recogniser, grey = load_recogniser("lbp"), picture("smooth", 3, 200)
    box, eyes = Box(60, 60, 80, 80), np.float32([[80, 85], [120, 85]])
    turn = cv2.getRotationMatrix2D((99.5, 99.5), 25, 1)
    tilted = Face(cv2.warpAffine(grey, turn, (200, 200)), box, cv2.transform(eyes[None], turn)[0])
    assert cv2.absdiff(recogniser.pixels(Face(grey, box, eyes)), recogniser.pixels(tilted)).max() <= 3


def test_halving_is_the_rounded_mean():
    grey = picture("noise", 0, 100)
    assert np.array_equal(halve(grey[None])[0], cv2.resize(grey, (50, 50), interpolation=cv2.INTER_AREA))


def test_fisherfaces_ignore_what_varies_within_a_person():
    people = [picture("smooth", seed, 25) // 8 for seed in range(4)]
    lights = [picture("smooth", 50 + seed, 25) // 2 + 60 for seed in range(3)]
    # Nobody is enrolled under the light that they are probed in, but everybody else is.
    pairs = [(p, light) for p in range(4) for light in range(3) if light != p % 3]
    space = learn_fisherfaces(np.stack([people[p] + lights[i] for p, i in pairs]), [str(p) for p, _ in pairs])
    nearest = space.distances(np.stack([people[p] + lights[p % 3] for p in range(4)])).argmin(axis=1)
    assert [pairs[pattern][0] for pattern in nearest] == [0, 1, 2, 3]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_cbir_searches_whole_clusters_of_its_tree_and_skips_the_rest(linkage):
    recogniser, faces = Cbir(linkage), smooth_faces(49)
    names = [str(i) for i in range(49)]
    gallery = recogniser.enrol(faces, names)
    assert gallery.people == tuple(names)
    cluster = fcluster(recogniser.tree(gallery), 14, "maxclust")
    assert np.array_equal(np.flatnonzero(np.diff(cluster, append=0)) + 1, gallery.arrays["cluster_ends"])

    lbph, probes = load_recogniser("lbph"), smooth_faces(5, 100)
    order = [int(gallery.person(pattern)) for pattern in range(49)]
    full = scores(lbph, lbph.enrol(faces, names), probes)[:, order]
    for row, full_row in zip(scores(recogniser, gallery, probes), full, strict=True):
        searched = np.unique(cluster[row != UNSCORED])
        assert len(searched) == 3
        assert np.array_equal(row, np.where(np.isin(cluster, searched), full_row, UNSCORED))


def test_an_unknown_linkage_and_a_crowd_are_refused():
    with pytest.raises(FacehilError, match="at most 2,000"):
        Cbir().enrol(smooth_faces(1) * 2001, ["a"] * 2001)
    with pytest.raises(FacehilError, match="single, complete, average"):
        Cbir("ward")
