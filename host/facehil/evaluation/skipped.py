"""The files that were left out or gave no face, which every result counts and names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from facehil.frontends.face import Face
from facehil.frontends.inputs.folders import composed
from facehil.frontends.loading import Reading


@dataclass
class SkippedFiles:
    unreadable: dict[Path, str] = field(default_factory=dict)  # with the reason
    no_face: list[Path] = field(default_factory=list)
    several_faces: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)
    copies: dict[Path, Path] = field(default_factory=dict)  # with the enrolled original

    def note(self, reading: Reading) -> None:
        if reading.unreadable:
            self.unreadable[reading.entry.path] = reading.unreadable
        elif not reading.faces:
            self.no_face.append(reading.entry.path)

    def enrollable(self, reading: Reading) -> Sequence[Face]:
        """The reading's faces, unless it is unclear whose they are."""
        self.note(reading)
        if reading.crowded:
            self.several_faces.append(reading.entry.path)
        return () if reading.crowded else reading.faces

    def reasons(self) -> list[tuple[str, str]]:
        """Each file's name, and why it was left out or gave no face."""
        reasons = {
            **{path: f"unreadable: {reason}" for path, reason in self.unreadable.items()},
            **dict.fromkeys(self.no_face, "no face found"),
            **dict.fromkeys(self.several_faces, "not enrolled: it shows several faces, so crop it to one"),
            **dict.fromkeys(self.ignored, "ignored: not a photo in a person's folder or on the label sheet"),
            **{
                path: f"no probe: it looks like a copy of {composed(str(original))}, which is enrolled"
                for path, original in self.copies.items()
            },
        }
        return [(composed(str(path)), reason) for path, reason in reasons.items()]

    def lines(self) -> list[str]:
        return [f"{name}: {reason}" for name, reason in self.reasons()]

    def as_json(self) -> dict[str, list[str]]:
        return {kind: [composed(str(path)) for path in paths] for kind, paths in vars(self).items()}
