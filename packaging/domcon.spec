# The one-folder build: pyinstaller --noconfirm packaging/domcon.spec
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata
from PySide6.QtGui import QImage

root = Path(SPECPATH).parent
sys.path.insert(0, str(root))
from domcon_app.report.record import LIBRARIES  # the report names their versions

svg = root / "resources/icons/domcon.svg"

# Windows wants its icon in a format of its own; Linux takes the SVG from the desktop entry.
icon = None
if sys.platform == "win32":
    icon = str(Path(workpath) / "domcon.ico")
    QImage(str(svg)).save(icon)

analysis = Analysis(
    [str(root / "domcon_app/__main__.py")],
    pathex=[str(root)],
    # Attacks, learners, exports and pages are imported by name.
    hiddenimports=[*collect_submodules("domcon_app"), "qtawesome"],
    datas=[
        (str(root / "resources"), "domcon_app/_resources"),
        *collect_data_files("qtawesome", includes=["fonts/materialdesignicons6*"]),
        *collect_data_files("sklearn", includes=["datasets/*/breast_cancer*"]),
        *(folder for name in LIBRARIES for folder in copy_metadata(name)),
    ],
    # Optional imports of our libraries, which a development environment happens to hold.
    excludes=["tkinter", "matplotlib", "PIL", "pytest", "hypothesis", "mypy", "z3", "pysat", "duckdb"],
)
# torch ships its own test programs.
analysis.binaries = [one for one in analysis.binaries if Path(one[0]).parts[:2] != ("torch", "test")]
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="domcon", icon=icon)
beside = [root / "LICENSE", root / "packaging/domcon.desktop", svg]
folder = COLLECT(program, analysis.binaries, analysis.datas, name="domcon")
for file in beside:
    Path(folder.name, file.name).write_bytes(file.read_bytes())
