"""The package as it is shipped: its names, stubs, docs, pictures and ways to install it."""

import enum
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from importlib.metadata import files
from pathlib import Path

import popgrad
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[3]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if PYTHON_BLOCK.search(page.read_text("utf-8"))
]


def python(*arguments: str | Path, folder: Path, **environment: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_version_is_that_of_the_library() -> None:
    assert f"project(popgrad VERSION {popgrad.__version__} " in (ROOT / "CMakeLists.txt").read_text("utf-8")


def test_the_package_carries_the_licence() -> None:
    (licence,) = (each for each in files("popgrad") or [] if each.name == "LICENSE")
    assert licence.read_text() == (ROOT / "LICENSE").read_text("utf-8")


def test_every_enum_has_the_members_of_its_header_in_their_order() -> None:
    headers = re.sub("//.*", "", "".join(each.read_text("utf-8") for each in ROOT.glob("include/**/*.hpp")))
    declared = {name: re.findall(r"\w+", body) for name, body in re.findall(r"enum class (\w+) \{([^}]*)", headers)}
    bound = {name: [each.value for each in kind] for name, kind in vars(popgrad).items() if type(kind) is enum.EnumMeta}
    assert "Status" in bound and bound == {name: declared[name] for name in bound}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors get no instructions of their own")
def test_a_build_for_another_cpu_raises_import_error(tmp_path: Path) -> None:
    shutil.copytree(Path(popgrad.__file__).parent, tmp_path / "popgrad")
    (module,) = tmp_path.glob("popgrad/_cpu*.so")
    # No processor has both.
    needs = '-DPOPGRAD_NEEDS=POPGRAD_NEED("xop") POPGRAD_NEED("avx512f")'
    source, headers = ROOT / "examples/python/bindings/cpu.cpp", sysconfig.get_path("include")
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    subprocess.run([*compiler, "-shared", "-fPIC", needs, "-I", headers, source, "-o", module], check=True)
    program = "import sys\ntry: import popgrad\nexcept ImportError as e: print(e, 'popgrad._core' in sys.modules)"
    assert re.fullmatch(r"popgrad was built for a CPU with .* False\n", python("-c", program, folder=tmp_path))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors get no instructions of their own")
def test_a_compiler_behind_a_launcher_builds_for_this_cpu(tmp_path: Path) -> None:
    # Like ccache, `env` runs the command that follows it.
    environment = os.environ | {"CXX": "env " + os.environ.get("CXX", "c++")}
    pybind11 = python("-m", "pybind11", "--cmakedir", folder=tmp_path).strip()
    options = [
        f"-Dpybind11_DIR={pybind11}",
        f"-DPython_EXECUTABLE={sys.executable}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    ]
    subprocess.run(["cmake", "-S", ROOT / "examples/python", "-B", tmp_path, *options], env=environment, check=True)
    assert "-msse4.2" in (tmp_path / "compile_commands.json").read_text()


def build_sdist(folder: Path) -> Path:
    program = f"from scikit_build_core.build import build_sdist; build_sdist({str(folder)!r})"
    python("-c", program, folder=ROOT / "examples/python")
    return folder / f"popgrad-{popgrad.__version__}.tar.gz"


def test_the_sdist_holds_all_that_its_build_needs(tmp_path: Path) -> None:
    with tarfile.open(build_sdist(tmp_path)) as archive:
        archive.extractall(tmp_path, filter="data")
    source = tmp_path / f"popgrad-{popgrad.__version__}"
    assert {each.name for each in source.glob("library/**/*.hpp")} == {
        each.name for each in ROOT.glob("include/**/*.hpp")
    }
    pybind11 = python("-m", "pybind11", "--cmakedir", folder=tmp_path).strip()
    options = [f"-Dpybind11_DIR={pybind11}", f"-DPython_EXECUTABLE={sys.executable}"]
    subprocess.run(["cmake", "-S", source, "-B", tmp_path / "build", *options], check=True)


def test_every_public_name_has_a_docstring() -> None:
    public = [value for name, value in vars(popgrad).items() if not name.startswith("_") and callable(value)]
    assert popgrad.census in public
    assert [each for each in public if not each.__doc__ or each.__doc__.strip().endswith(")")] == []


def test_the_stubs_match_the_module_and_serve_a_strict_user(tmp_path: Path) -> None:
    # What stubtest cannot follow: pybind11's metaclass, a computed __all__, NumPy's alias NDArray, and the classes
    # that as_torch defines.
    wrappers = "WeightDecay|OnSphere|Tied|LearningRates"
    landscapes = "Landscape|NetworkLandscape|Mixture|EmpiricalLandscape"
    classes = f"{landscapes}|LandscapeTraits|{wrappers}|GaussianInputs|OrthogonalGroup|Interval"
    allowed = tmp_path / "allowed.txt"
    allowed.write_text(rf"popgrad\.(_core\.|_record\.)?({classes}|__all__|Array|_autodiff\.(__all__|[CD].*))")
    python("-m", "mypy.stubtest", "popgrad", "--allowlist", allowed, folder=tmp_path)
    program = "from popgrad import *\nreveal_type(certify(Landscape([1]), [1]).loss.lower)"
    assert "float" in python("-m", "mypy", "--strict", "-c", program, folder=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_blocks_of_a_page_run(page: Path) -> None:
    exec(compile("".join(PYTHON_BLOCK.findall(page.read_text("utf-8"))), page, "exec"), {})


def test_every_picture_of_the_manual_is_drawn(tmp_path: Path) -> None:
    python(ROOT / "examples/figures/draw.py", tmp_path, "--quick", folder=tmp_path)
    kept = sorted(ROOT.glob("docs/figures/*.png"))
    assert [each.name for each in sorted(tmp_path.glob("*.png"))] == [each.name for each in kept] != []
    for each in kept:
        with Image.open(each) as old, Image.open(tmp_path / each.name) as new:
            assert new.size == old.size and len(new.getcolors() or []) > 10
        assert each.stat().st_size < 100_000


@pytest.mark.long
@pytest.mark.parametrize(
    "source",
    [str(ROOT / "examples/python"), f"git+{ROOT.as_uri()}#subdirectory=examples/python", ""],
    ids=["checkout", "git", "sdist"],
)
def test_pip_installs_a_package_that_certifies(source: str, tmp_path: Path) -> None:
    site = tmp_path / "site"
    python(
        "-m",
        "pip",
        "install",
        "--no-build-isolation",
        "--no-deps",
        "--no-index",
        "--target",
        site,
        source or build_sdist(tmp_path),
        folder=tmp_path,
    )
    program = "import popgrad; print(popgrad.__file__, popgrad.certify(popgrad.Landscape([1]), [1]).verdict)"
    assert (
        python("-c", program, folder=tmp_path, PYTHONPATH=str(site))
        == f"{site}/popgrad/__init__.py Verdict.strict_minimum\n"
    )
