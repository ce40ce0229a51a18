"""The programs of tests/c, built from the installed wheel and run with no Python."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path("tests/c").absolute()


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def config(run, flag):
    return run("opwright", "config", flag).rstrip("\n")


def run_alone(program):
    subprocess.run([program], env={"CUDA_VISIBLE_DEVICES": ""}, cwd="/", check=True)
    assert "libpython" not in subprocess.check_output(["ldd", program], text=True)


def compile_with_pkg_config(run, compiler, source, program):
    folder = config(run, "--pkg-config-dir")
    flags = run("pkg-config", "--cflags", "--libs", "opwright", PKG_CONFIG_PATH=folder)
    run(compiler, "-Wall", "-Werror", source, "-o", program, *shlex.split(flags))
    return program


def configure(run, folder, version):
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(user C)\n"
        f"find_package(opwright {version} REQUIRED)\n"
        f'add_executable(user "{PROGRAMS}/cpu_test.c")\n'
        "target_link_libraries(user PRIVATE opwright::opwright)\n"
    )
    run("cmake", "-S", folder, "-B", folder / "out", f"-Dopwright_DIR={config(run, '--cmake-dir')}")


@needs("cmake")
def test_cmake(run, tmp_path):
    configure(run, tmp_path, run("opwright", "--version").strip() + " EXACT")
    run("cmake", "--build", tmp_path / "out")
    run_alone(tmp_path / "out/user")
    for served in ("", "0.1", "0.0.1...99"):
        configure(run, tmp_path, served)
    for refused in ("99", "0.0.1...<0.1"):
        with pytest.raises(AssertionError, match="requested version"):
            configure(run, tmp_path, refused)


@needs("pkg-config")
def test_pkg_config(run, tmp_path):
    run_alone(compile_with_pkg_config(run, "cc", PROGRAMS / "cpu_test.c", tmp_path / "user"))


@needs("pkg-config")
def test_the_cuda_entry_points_load_their_kernels_or_say_why_not(run, tmp_path):
    program = compile_with_pkg_config(run, "cc", PROGRAMS / "cuda_test.c", tmp_path / "user")
    if Path(config(run, "--lib-dir"), "../_ops/softmax/cuda.so").exists():
        run_alone(program)
    (tmp_path / "lib").mkdir()
    shutil.copy(Path(config(run, "--lib-dir"), "libopwright_ops.so"), tmp_path / "lib")
    apart = subprocess.run(
        [program], env={"LD_LIBRARY_PATH": tmp_path / "lib"}, capture_output=True, text=True
    )
    assert "softmax: its CUDA library did not load" in apart.stderr


@needs("pkg-config")
def test_every_declared_function_links_from_cpp(run, tmp_path):
    headers = sorted(Path(config(run, "--include-dir"), "opwright/ops").glob("*.h"))
    operators = Path(config(run, "--lib-dir"), "../_ops").iterdir()
    assert {header.stem for header in headers} == {folder.name for folder in operators}
    functions = [
        line.split()[2].partition("(")[0]
        for header in headers
        for line in header.read_text().splitlines()
        if line.startswith("OW_API ")
    ]
    (tmp_path / "all.cc").write_text(
        "#include <opwright/ops.h>\n"
        f"void *all[] = {{{', '.join(f'(void *){name}' for name in functions)}}};\n"
        "int main() { return !all[0]; }\n"
    )
    run_alone(compile_with_pkg_config(run, "c++", tmp_path / "all.cc", tmp_path / "all"))
