"""Makes face_model.npz: `python -m facehil.frontends.range.training FACE.npz`."""

import sys
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from facehil.frontends.range.candidates import RangeImage
from facehil.frontends.range.fitting import Measures
from facehil.frontends.range.model import INSIDE, MODEL_FILE, MODEL_GRID, FaceModel
from facehil.frontends.range.search import fits_in_view
from facehil.frontends.range.surface import Surface, filled
from facehil.frontends.range.synthetic import LANDMARKS, SCAN_GRID, FaceKit, bumps, not_a_face

_SEED = 1
_FALSE_FACE_COST = 5  # a search makes up to 180 fits, and one false face spoils it
_SHAPE_FACES, _COMPONENTS, _CHECK_FACES = 2000, 24, 250
_SPREAD_MM = 34.9  # of the nose's and eyes' landmarks about their centre, on the average face
_CREDIT = "Learnt from ICT-FaceKit, (c) 2020 USC Institute for Creative Technologies, MIT licence"


def learn_shapes(kit: FaceKit, random: np.random.Generator) -> FaceModel:
    heights, landmarks = [], []
    for _ in range(_SHAPE_FACES):
        head = kit.with_expression(kit.person(random), random)
        steady = head.vertices[kit.landmarks68[27:48]]
        scale = _SPREAD_MM / np.sqrt(steady.var(axis=0).sum())
        head = head.moved(np.eye(3) * scale, -steady.mean(axis=0) * scale)
        heights.append(filled(head.heights(MODEL_GRID)))
        landmarks.append(head.vertices[kit.landmarks68[LANDMARKS]])
    shapes = PCA(_COMPONENTS, whiten=True, svd_solver="full").fit_transform(np.array(heights)[:, INSIDE])
    # The components are uncorrelated and of unit variance, so a regression on them is a plain average.
    modes, landmark_modes = (
        np.tensordot(shapes.T, part, 1) / (len(shapes) - 1) for part in (heights, landmarks)
    )
    mean, mean_landmarks = np.mean(heights, axis=0), np.mean(landmarks, axis=0)
    peaks, pits = RangeImage(mean, MODEL_GRID).extrema()
    extrema = [
        found[np.linalg.norm(found - landmark, axis=1).argmin()]
        for found, landmark in zip((peaks, pits, pits), mean_landmarks, strict=True)
    ]
    return FaceModel(mean, modes, mean_landmarks, landmark_modes, np.array(extrema), np.empty(0))


def _examples(kit: FaceKit, model: FaceModel, random: np.random.Generator) -> Iterator[tuple[Measures, bool]]:
    """Fits that land on the face, against fits that land elsewhere, or on something else."""
    for index in range(_CHECK_FACES):
        scan = kit.scan(kit.person(random), random, noise_mm=random.uniform(0, 1.5))
        # Real faces stray from any model, so these are made to.
        face = scan.heights + bumps(random, random.uniform(3, 12), random.uniform(0, 1.5))
        other = not_a_face(face, random)
        for heights in (face, other):
            surface = Surface.of_heights(heights, SCAN_GRID, relief_is_known=index % 2 == 0)
            for fit, to_surface in islice(
                fits_in_view(surface, np.eye(3), model), 8 if heights is face else 16
            ):
                error_mm = np.linalg.norm(
                    to_surface(fit.placement(model.landmarks)) - scan.landmarks, axis=1
                ).max()
                if heights is other or error_mm > 15:
                    yield fit.measures, False
                elif error_mm < 8:
                    yield fit.measures, True


def learn_check(kit: FaceKit, model: FaceModel, random: np.random.Generator) -> np.ndarray:
    measures, is_face = map(np.array, zip(*_examples(kit, model, random), strict=True))
    spread = measures.std(axis=0)
    svm = SVC(kernel="linear", class_weight={False: _FALSE_FACE_COST, True: 1}).fit(
        measures / spread, is_face
    )
    return np.append(svm.coef_[0] / spread, svm.intercept_)


def main(kit_file: Path) -> None:
    kit, random = FaceKit(kit_file), np.random.default_rng(_SEED)
    model = learn_shapes(kit, random)
    model = replace(model, svm=learn_check(kit, model, random))
    arrays = {field.name: getattr(model, field.name).astype(np.float16) for field in fields(model)}
    np.savez_compressed(MODEL_FILE, credit=_CREDIT, **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
