"""From a red report, the line of a crash is one click away."""

import re

from board_programs import build_program
from gate_projects import Project
from small_images import needs_gcc

pytestmark = needs_gcc


def test_a_crash_links_to_its_line(tmp_path):
    project = Project(tmp_path)
    project.write(
        "test_it.py", 'def test_runs(boot_firmware):\n    boot_firmware("main.elf").run_for(0.01)\n'
    )
    build_program(tmp_path, "int main(void) {\n\tR(0x30000000) = 1 < 2;\n}\n")
    assert project.run("pytest", "test_it.py") == 1
    anchor = re.search(r'<a href="#([-\w]+)">main\.c:3</a>', project.page)[1]
    assert re.search(rf'id="{anchor}"><i>3</i><i></i>\s*R\(0x30000000\) = 1 &lt; 2;', project.page)
