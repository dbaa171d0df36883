"""Reading a mesh as scanners and editors leave it.

trimesh passes over rows that are not laid out as it expects, and takes gigabytes for many short ones.
So text is tidied and counted before it is parsed.
"""

import io
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facehil.util.files import UnreadableError, read_limited

MAX_FILE_BYTES = 256 * 2**20
MAX_TRIANGLES = 2_000_000
MAX_LINES = 10_000_000

_PLY_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(?:\r\n|\r|\n)")
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def read_triangles(path: Path) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The vertices, and the numbers of three of them for each triangle."""
    import trimesh

    file_type = path.suffix[1:].lower()
    if file_type not in _CHECKS:
        raise UnreadableError(path, f"a mesh's name ends in one of .{', .'.join(_CHECKS)}")
    content = _CHECKS[file_type](path, read_limited(path, MAX_FILE_BYTES))
    try:
        # From bytes, so that a mesh cannot name other files to be read.
        scene = trimesh.load_scene(io.BytesIO(content), file_type, process=False, skip_materials=True)
        # A scene may place one part any number of times.
        parts = (scene.geometry[scene.graph[node][1]] for node in scene.graph.nodes_geometry)
        _check_count(path, sum(len(getattr(part, "faces", ())) for part in parts))
        mesh = scene.to_mesh()
        vertices, triangles = np.array(mesh.vertices, np.float64), np.array(mesh.faces, np.int64)
    except (UnreadableError, MemoryError):
        raise
    except Exception as error:  # the parsers raise whatever a damaged file happens to cause
        raise UnreadableError(path, f"it is damaged, or is not in the {file_type.upper()} format") from error
    if vertices.shape[1:] != (3,):
        raise UnreadableError(path, "it is damaged: a vertex lacks a coordinate")
    if triangles.min() < 0 or triangles.max() >= len(vertices):
        raise UnreadableError(path, "its triangles name vertices that it does not have")
    return vertices, triangles


def _checked_glb(path: Path, content: bytes) -> bytes:
    description = content[20 : 20 + int.from_bytes(content[12:16], "little")]
    if counts := re.findall(rb'"count"\s*:\s*(\d{1,18})', description):
        _check_count(path, max(map(int, counts)) // 3)
    return content


def _checked_obj(path: Path, content: bytes) -> bytes:
    text = _rows(path, content).replace("\\\n", " ")
    _check_count(path, text.count("\nf "))
    faces = re.findall(r"\nf .*", text)
    _check_count(path, sum(len(face.split()) - 3 for face in faces))
    if re.search(r" 0[ /\n]", "".join(faces) + "\n"):
        raise UnreadableError(path, "it counts its vertices from 0, and OBJ counts from 1")
    # trimesh would count back from the file's last vertex.
    if re.compile(r"\nf .* -|\nf -").search(text, 0, text.rfind("\nv ")):
        raise UnreadableError(path, "its parts count their vertices backwards, so export it as PLY")
    return text.encode()


def _checked_off(path: Path, content: bytes) -> bytes:
    text = _rows(path, content)
    if stated := re.search(r"OFF\s+(\d{1,18}) +(\d{1,18})", text):
        _check_count(path, int(stated[2]))
        _check_whole(path, text[stated.end() :], int(stated[1]) + int(stated[2]))
    return text.encode()


def _checked_ply(path: Path, content: bytes) -> bytes:
    if not (end := _PLY_HEADER_END.search(content)):
        raise UnreadableError(path, "it is damaged, or is not in the PLY format")
    header = re.sub(r"\n(?:comment|obj_info).*", "", _rows(path, content[: end.end()]))
    counts = {name: int(count) for name, count in re.findall(r"\nelement +(\S+) +(\d{1,18})", header)}
    _check_count(path, counts.get("face", 0))
    body = content[end.end() :]
    if re.search(r"\nformat +ascii", header, re.IGNORECASE):
        text = _rows(path, body)
        _check_whole(path, text, sum(counts.values()))
        body = text[1:].encode()
    return header[1:].encode() + body


def _checked_stl(path: Path, content: bytes) -> bytes:
    stated = int.from_bytes(content[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    if len(content) == _STL_HEADER_BYTES + stated * _STL_TRIANGLE_BYTES:
        _check_count(path, stated)
        return content
    if b"endsolid" not in content.lower():
        raise UnreadableError(path, "it is damaged or cut short")
    return _text(path, content).encode()


_CHECKS = {
    "glb": _checked_glb,
    "obj": _checked_obj,
    "off": _checked_off,
    "ply": _checked_ply,
    "stl": _checked_stl,
}


def _text(path: Path, content: bytes) -> str:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    if (lines := text.count("\n")) > MAX_LINES:
        raise UnreadableError(
            path, f"it has {lines:,} lines, and the limit is {MAX_LINES:,}, so export it as binary PLY"
        )
    return text.replace("\t", " ").replace(",", ".")  # some exporters follow the locale


def _rows(path: Path, content: bytes) -> str:
    """Each row between two line feeds, with no comments, indents or empty rows."""
    text = re.sub(r"\n\s+", "\n", re.sub(r"#.*", "", f"\n{_text(path, content)}\n"))
    if text.count("\0") > len(text) // 4:
        raise UnreadableError(path, "it is damaged, or is not UTF-8 text")
    return text


def _check_whole(path: Path, rows: str, stated: int) -> None:
    if (found := rows.count("\n") - 1) < stated:
        raise UnreadableError(path, f"it is cut short after {found:,} of its {stated:,} rows")


def _check_count(path: Path, triangles: int) -> None:
    if triangles <= 0:
        raise UnreadableError(
            path, "it has no triangles, so it is damaged or is a point cloud to be meshed first"
        )
    if triangles > MAX_TRIANGLES:
        raise UnreadableError(
            path, f"it has {triangles:,} triangles, and the limit is {MAX_TRIANGLES:,}, so simplify it"
        )
