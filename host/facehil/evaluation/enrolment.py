"""From a user's photos to a gallery file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facehil.errors import FacehilError
from facehil.evaluation.calibration import DEFAULT_FAR, calibrated_gallery
from facehil.evaluation.matching import REFERENCE
from facehil.evaluation.skipped import SkippedFiles
from facehil.frontends.detectors import TIGHT
from facehil.frontends.inputs.folders import Entry, composed, list_folder, list_inputs
from facehil.frontends.inputs.videos import is_camera
from facehil.frontends.loading import FaceSet, Reader, are_cut_to_the_face, front_end_for, read_entries
from facehil.recognisers import load_recogniser
from facehil.recognisers.build import Image, build_image
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.gallery_file import (
    MAX_PATTERNS,
    Enrolled,
    check_replaceable,
    load_gallery,
    save_gallery,
)

DEFAULT_RECOGNISER = "robust"


@dataclass(frozen=True, repr=False)
class Enrolment:
    gallery: Gallery
    detector: str
    faces: int
    not_enrolled: list[str]  # people none of whose files gave a face
    skipped: SkippedFiles
    image: Image | None  # None where the fit was not checked

    def as_json(self) -> dict[str, object]:
        sizes = ("kernel", "pattern_bytes", "flash_bytes", "sram_bytes")
        return {
            "recogniser": self.gallery.recogniser,
            "detector": self.detector,
            "people": len(self.gallery.people),
            "enrolled": self.faces,
            "patterns": self.gallery.pattern_count,
            "threshold": self.gallery.threshold,
            **{size: getattr(self.image, size, None) for size in sizes},
            "not_enrolled": self.not_enrolled,
            **self.skipped.as_json(),
        }

    def as_text(self) -> str:
        people = self.gallery.people
        names = _some(people)
        lines = [
            f"Faces learnt by {self.gallery.recogniser}: {self.faces:,}. People: {len(people):,} ({names})."
        ]
        if self.detector == TIGHT:
            lines.append("The pictures are cut to the face already, so they were taken whole.")
        if image := self.image:
            lines.append(
                f"With the {image.kernel} kernel it takes {image.flash_bytes:,} bytes of flash "
                f"and {image.sram_bytes:,} of SRAM."
            )
        if self.not_enrolled:
            lines.append(f"Not enrolled, for want of a face: {', '.join(self.not_enrolled)}.")
        return "\n".join(lines)


def enrol(
    source: Path | str,
    out: Path | str,
    recogniser: str = DEFAULT_RECOGNISER,
    *,
    name: str | None = None,
    detector: str | None = None,
    far: float = DEFAULT_FAR,
    target: str = "renode",
    overwrite: bool = False,
) -> Enrolment:
    """Write the gallery of a folder that holds one folder a person.

    With `name`, everything in `source` is that one person, and it may also be a file or `camera:N`.
    A gallery that does not fit the chip is refused, unless the target is `reference`.
    So is one that would drop people from the gallery at `out`, unless `overwrite` is set.
    """
    source, out = Path(source), Path(out)
    check_replaceable(out)
    method = load_recogniser(recogniser)
    entries, ignored = entries_of(source, name)
    if not overwrite:
        _check_nobody_is_dropped(out, {entry.person for entry in entries})
    if detector is None:
        detector = TIGHT if are_cut_to_the_face(entries) else front_end_for(entries, method.detector)
    skipped = SkippedFiles(ignored=[path for path in ignored if path.absolute() != out.absolute()])
    found = faces_to_enrol(entries, detector, skipped)
    gallery = calibrated_gallery(method, found.faces, found.names, far)
    if not overwrite:
        _check_nobody_is_dropped(out, set(gallery.people))
    image = None if target == REFERENCE else build_image(method, gallery)
    save_gallery(out, Enrolled(gallery, detector))
    not_enrolled = dict.fromkeys(entry.person for entry in entries if entry.person not in gallery.people)
    return Enrolment(gallery, detector, len(found.faces), list(not_enrolled), skipped, image)


def _check_nobody_is_dropped(out: Path, people: set[str]) -> None:
    """Their photos may be gone, and a camera's were never kept."""
    try:
        dropped = [person for person in load_gallery(out).gallery.people if person not in people]
    except FacehilError:
        return  # there is none, or it is of no use as it is
    if dropped:
        raise FacehilError(
            f"Replacing {out} would drop {_some(dropped)} from it, since enrol does not add to a gallery. "
            "Enrol everyone together, name another file, or add --overwrite."
        )


def _some(people: Sequence[str]) -> str:
    return ", ".join(people[:8]) + ", ..." * (len(people) > 8)


def faces_to_enrol(
    entries: Sequence[Entry], detector: str, skipped: SkippedFiles, read: Reader = read_entries
) -> FaceSet:
    if len(entries) > MAX_PATTERNS:
        raise FacehilError(f"There are {len(entries):,} files to enrol, and the limit is {MAX_PATTERNS:,}.")
    found = FaceSet.of(filter(skipped.enrollable, read(entries, detector, "Enrolling")))
    if not found.faces:
        hint = " If the pictures are cut to the face already, use --cropped." if skipped.no_face else ""
        raise FacehilError("\n  ".join([f"There is no face to enrol.{hint}", *skipped.lines()[:10]]))
    return found


def entries_of(source: Path, name: str | None) -> tuple[Sequence[Entry], Sequence[Path]]:
    if name is None:
        if is_camera(source):
            raise FacehilError("Say who is before the camera, with --name.")
        if not source.is_file():
            listing = list_folder(source)
            return listing.entries, listing.ignored
        name = source.stem
    if not name.strip():
        raise FacehilError("The person's name is empty.")
    paths, ignored = list_inputs(source) if source.is_dir() else ([source], [])
    return [Entry(path, composed(name)) for path in paths], ignored
