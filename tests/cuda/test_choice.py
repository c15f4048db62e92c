"""Which toolkit, compiler and architectures a build gets, on made-up machines."""

import shutil

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from srcpatch import process
from srcpatch.catalog.placeholders import NAMES
from srcpatch.errors import HostError, InputError
from srcpatch.model.sets import Condition
from srcpatch.toolchain import supply
from srcpatch.toolchain.architectures import for_gpu, parse_architectures
from srcpatch.toolchain.compatibility import RELEASES
from tests.cuda.machine import script, toolkit, write


def requiring(**ranges):
    return (Condition({name: SpecifierSet(text) for name, text in ranges.items()}),)


def refusal(machine, **options):
    with pytest.raises(HostError) as caught:
        machine.select(**options)
    machine.select(**options, strict=False)  # a first look refuses nothing
    return " ".join([caught.value.message, *caught.value.hints])


@pytest.fixture
def fetched(machine, monkeypatch):
    """The specs that went to a stand-in for conda-forge."""
    asked = []

    def provision(specs, settings, store, reporter):
        asked.append(specs)
        prefix = store.place("tools", str(len(asked)))
        script(prefix / "bin/x86_64-conda-linux-gnu-g++", "echo '#define __GNUC__ 12'")
        script(prefix / "bin/cmake", "echo cmake version 3.31.0")
        write(prefix / "lib/gcc/x/12/specs", f"*link:\n%{{!static:-rpath {prefix}/lib}} -z\n")
        return toolkit(prefix, specs[0].partition("cuda-version=")[2] or "0.0")

    monkeypatch.setattr(supply, "provision", provision)
    return asked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8.6", "8.6"),
        ("86;sm_86, SM86", "8.6"),
        ("120 9.0a,sm_90a;100f", "9.0a 10.0f 12.0"),
        ("8.6+PTX 8.6 80-real", "8.0 8.6+PTX"),
        ("compute_75;Ampere", "7.5+PTX 8.0 8.6+PTX"),
        ("native", ""),
    ],
)
def test_spellings(text, expected):
    assert parse_architectures(text) == tuple(expected.split())


@pytest.mark.parametrize("text", ["9", "12", "8.6.1", "9.x", "8.6;rm -rf", ",", "8.10", "sm_"])
def test_what_is_no_architecture(text):
    with pytest.raises(InputError, match="not a GPU architecture"):
        parse_architectures(text)


def test_the_table():
    old, middle, new = (RELEASES[Version(it)] for it in ("9.0", "12.8", "13.0"))
    assert Version("6.5") in old.compilers["gcc"].versions
    assert Version("7.1") not in old.compilers["gcc"].versions
    assert Version("9.0") not in old.compilers["apple-clang"].versions
    assert {"5.0", "10.1", "12.0"} <= set(middle.architectures)
    assert not {"8.8", "10.3", "11.0", "12.1"} & set(middle.architectures)
    assert " ".join(it for it in new.architectures if it[-1].isdigit()) == (
        "7.5 8.0 8.6 8.7 8.8 8.9 9.0 10.0 10.3 11.0 12.0 12.1"
    )


def test_a_plain_package_pays_for_no_detection(machine, monkeypatch):
    machine.cuda("13.0")
    machine.gpus("9.0")
    machine.select(has_cuda_code=False)
    monkeypatch.delattr(process, "capture")
    plain = machine.select(has_cuda_code=False, arch="9.0")
    assert (plain.cuda, plain.env, plain.placeholders["cuda.enabled"]) == (None, {}, "0")


def test_the_toolkit_follows_torch_and_the_architectures_follow_the_gpus(machine):
    _, home, _ = machine.cuda("13.0"), machine.cuda("12.4"), machine.cuda("12.8")
    machine.gpus("8.9", "7.5", "8.9")
    machine.torch("12.4")
    chosen = machine.select()
    expected = {
        "CUDA_HOME": str(home),
        "CUDAHOSTCXX": str(machine.bin / "g++"),
        "TORCH_CUDA_ARCH_LIST": "7.5;8.9",
        "CMAKE_CUDA_ARCHITECTURES": "75-real;89-real",
        "FORCE_CUDA": "1",
    }
    assert expected.items() <= chosen.env.items()
    assert shutil.which("nvcc", path=chosen.env["PATH"]) == str(home / "bin/nvcc")
    assert set(chosen.placeholders) <= set(NAMES)
    assert machine.heard.warnings == []
    assert machine.select(strict=False).cuda == chosen.cuda


def test_an_old_gpu_gets_an_old_toolkit_and_a_new_one_gets_ptx(machine):
    machine.cuda("13.0"), machine.cuda("12.4")
    assert str(machine.select(arch="6.1").cuda.version) == "12.4"
    machine.gpus("12.0")
    assert machine.select(cuda="12").cuda.architectures == ("9.0+PTX",)
    assert "predates" in machine.heard.warnings[0]


def test_the_users_variables_count_as_options(machine):
    machine.cuda("13.0")
    machine.environ |= {"CUDA_HOME": str(machine.cuda("12.4")), "TORCH_CUDA_ARCH_LIST": "8.6 8.0"}
    cuda = machine.select().cuda
    assert (str(cuda.version), cuda.architectures) == ("12.4", ("8.0", "8.6"))
    cuda = machine.select(cuda="13.0", arch="90").cuda
    assert (str(cuda.version), cuda.architectures) == ("13.0", ("9.0",))


def test_a_containers_variables_force_nothing_on_other_packages(machine):
    machine.cuda("13.0")
    machine.environ["TORCH_CUDA_ARCH_LIST"] = "8.0"
    assert not machine.select().cuda.is_demanded
    machine.environ["CUDAARCHS"] = "all-major"
    assert "CUDAARCHS" not in machine.select().env
    machine.environ["TORCH_CUDA_ARCH_LIST"] = "6.0 8.0"
    assert machine.select().cuda is None
    machine.torch("13.0")
    assert "architecture 6.0" in refusal(machine)


def test_refusals_name_the_cure(machine):
    machine.cuda("13.0")
    assert "--cuda 12.9 --provision" in refusal(machine, arch="6.1")
    assert "Pass --provision to fetch CUDA 12.9" in refusal(machine, cuda="12.9")
    assert "Install CUDA 10.0" in refusal(machine, requires=requiring(cuda=">=9,<10.1"))
    with pytest.raises(InputError):
        machine.select(cuda=str(machine.root))
    machine.torch("12.6")
    said = refusal(machine, arch="9.0")
    assert "built with CUDA 12.6" in said
    assert "--cuda 12.6 --provision" in said
    machine.torch("13.0")
    assert "a torch built with CUDA 12" in refusal(machine, arch="6.1")
    machine.torch(None)
    assert "CPU-only" in refusal(machine, arch="9.0")
    assert machine.heard.warnings == []


def test_an_architecture_that_torch_does_not_know(machine):
    machine.cuda("13.0")
    machine.torch("13.0")
    write(machine.site / "torch/utils/cpp_extension.py", "supported_arches = ['6.1',\n '8.7']")
    assert "--arch takes 8.7." in refusal(machine, arch="8.8")


def test_a_gcc_that_is_too_new(machine):
    machine.cuda("12.0")
    machine.gcc(13)
    said = refusal(machine, arch="9.0")
    assert "needs gcc >=6,<13" in said
    assert "--provision" in said
    machine.gcc(10, "-10")
    older = machine.gcc(12, "-12")
    env = machine.select(arch="9.0").env
    assert (env["CUDAHOSTCXX"], env["CC"]) == (str(older), str(machine.bin / "gcc-12"))
    assert env["LDSHARED"] == f"{machine.bin}/gcc-12 -shared"
    assert "12" in process.capture([shutil.which("gcc", path=env["PATH"])]).text
    machine.environ["CXX"] = "g++"
    assert "Unset CXX" in refusal(machine, arch="9.0")
    machine.environ["NVCC_APPEND_FLAGS"] = "-allow-unsupported-compiler"
    assert machine.select(arch="9.0").cxx.version.major == 13


def test_the_header_outranks_the_table_and_an_unknown_release_only_warns(machine):
    header = "#if __GNUC__ > {}\n#error -- unsupported GNU version!\n#endif\n"
    machine.cuda("13.0", host_config=header.format(11))
    assert "host_config.h" in refusal(machine, arch="9.0")
    machine.cuda("14.1", host_config=header.format(17))
    assert machine.select(arch="14.0").cuda.architectures == ("14.0",)
    assert "table has no CUDA 14.1" in machine.heard.warnings[0]


def test_apple_clang_and_msvc(machine):
    machine.cuda("9.0")
    machine.runs("macos")
    macros = "#define __clang__ 1\n#define __clang_major__ 9\n#define __apple_build_version__ 1"
    script(machine.bin / "g++", f"echo '{macros}'")
    assert "needs Apple clang <9" in refusal(machine, arch="6.1")
    machine.runs("windows")
    script(machine.bin / "cl", "echo 'Compiler Version 19.29.30133'")
    assert "needs MSVC <19.12" in refusal(machine, arch="6.1", cuda=str(machine.cuda("9.0")))


def test_an_old_driver(machine):
    machine.cuda("13.0")
    machine.torch("13.0")
    machine.gpus("8.6", driver="550.54.14")
    assert "needs driver 580" in refusal(machine)
    assert machine.select(arch="9.0").cuda  # the wheel may be for another machine
    machine.cuda("12.8")
    machine.torch("12.8")
    assert machine.select().cuda
    assert "PTX needs a newer driver" in machine.heard.warnings[-1]


def test_with_no_gpu_and_no_option_optional_cuda_is_left_to_the_package(machine):
    machine.environ["CUDA_HOME"] = str(machine.cuda("13.0"))
    machine.torch("12.1")
    left = machine.select()
    assert (left.cuda, left.env, str(left.ambient_cuda)) == (None, {}, "13.0")
    assert "--arch" in machine.heard.notes[0]
    machine.torch("13.0")
    assert machine.select(always_cuda=True).cuda.architectures == ("7.5+PTX",)
    assert machine.select(cuda="13").cuda.architectures == ("7.5+PTX",)


def test_a_gpu_with_no_fitting_toolkit_stops_no_optional_build(machine):
    machine.gpus("8.6")
    assert machine.select().cuda is None
    assert "--provision" in machine.heard.warnings[0]
    machine.cuda("13.0")
    assert not machine.select().cuda.is_demanded


def test_beside_a_gpu_sets_do_not_fall_back_to_the_cpu(machine):
    machine.gpus("7.0")
    bazel = {"requires": requiring(bazel="<1"), "mentions": frozenset({"cuda"})}
    assert "--cuda none" in refusal(machine, **bazel, has_cuda_code=False)
    machine.cuda("13.0")
    optional = {"requires": requiring(cuda="<10"), "cuda_is_optional": True}
    assert "--cuda none" in refusal(machine, **optional)
    assert machine.select(cuda="none", **optional).cuda is None


@pytest.mark.parametrize(
    ("cuda", "gpu", "expected"),
    [
        ("11.7", "8.9", "8.6"),
        ("9.2", "7.5", "7.0"),
        ("8.0", "7.0", "6.1"),
        ("12.8", "10.3", "10.0"),
    ],
)
def test_a_newer_gpu_gets_no_code_for_tegra(cuda, gpu, expected):
    assert for_gpu(gpu, RELEASES[Version(cuda)].architectures) == f"{expected}+PTX"


def test_cuda_compat_runs_a_newer_cuda_on_an_old_driver(machine):
    machine.cuda("13.0")
    machine.torch("13.0")
    machine.gpus("9.0", driver="550.54.14")
    machine.driver_library("9.0", cuda=13000)
    assert machine.select().cuda.architectures == ("9.0",)
    assert machine.heard.warnings == []


@pytest.mark.parametrize(("setting", "torch_cuda"), [("none", "13.0"), (None, None)])
def test_a_cpu_build_sees_no_nvcc(machine, setting, torch_cuda):
    script(machine.bin / "nvcc", f"exec {machine.cuda('13.0')}/bin/nvcc")
    machine.gpus("9.0")
    machine.torch(torch_cuda)
    chosen = machine.select(cuda=setting)
    assert chosen.cuda is None
    assert {"CUDA_HOME", "FORCE_CUDA"} <= chosen.unset
    assert not shutil.which("nvcc", path=chosen.env["PATH"])
    assert shutil.which("g++", path=chosen.env["PATH"])


def test_a_rocm_torch_is_left_alone(machine):
    machine.torch(None, is_rocm=True)
    assert machine.select().env == {}


def test_pips_packages_complete_a_toolkit(machine):
    home = machine.cuda("12.4")
    machine.select(arch="9.0", cuda_headers=("cusparse.h",))
    assert "cusparse.h" in machine.heard.warnings.pop()
    for package in ("nvidia-cusparse-cu12", "nvidia-cublas-cu11"):
        machine.package(package)
    header = write(machine.site / "nvidia/cusparse/include/cusparse.h")
    library = write(machine.site / "nvidia/cusparse/lib/libcusparse.so.12")
    write(machine.site / "nvidia/cublas/include/cublas.h")
    machine.environ["CPLUS_INCLUDE_PATH"] = "/mine"
    env = machine.select(arch="9.0", cuda_headers=("cusparse.h",)).env
    assert env["CPLUS_INCLUDE_PATH"] == f"/mine:{home}/include:{header.parent}"
    links = machine.root / env["LIBRARY_PATH"].split(":")[-1]
    assert (links / "libcusparse.so").resolve() == library
    assert machine.heard.warnings == []


def test_a_library_that_only_pips_packages_have_is_carried(machine):
    write(machine.cuda("13.0") / "lib64/libcudart.so.13")
    for name in ("libcudart.so.13", "libcurand.so.10", "libcudnn.so.9", "libnccl.so.2"):
        write(machine.site / "nvidia/cu13/lib" / name)
    [folder] = machine.select(arch="9.0", links_torch=False).library_folders
    assert [it.name for it in folder.iterdir()] == ["libcurand.so.10"]


def test_provisioning_a_toolkit(machine, fetched):
    machine.cuda("13.0")
    assert machine.select(arch="9.0", provision=True).provisioned == ()
    look = machine.select(arch="6.1", provision=True, strict=False)
    assert (str(look.cuda.version), fetched) == ("12.9", [])
    chosen = machine.select(arch="6.1", provision=True, cuda_headers=("cublas_v2.h",))
    assert str(chosen.cuda.version) == "12.9"
    assert fetched[1] == ["cuda-version=12.9", "libcublas-dev"]
    assert chosen.library_folders == (chosen.cuda.home / "lib64",)


def test_what_would_not_help_is_not_fetched(machine, fetched):
    machine.torch("13.0")
    assert "built with CUDA 13.0" in refusal(machine, cuda="12.9", provision=True)
    machine.torch("11.8")
    assert "from NVIDIA" in refusal(machine, arch="8.0", provision=True)
    assert fetched == []


def test_provisioning_gcc_and_cmake(machine, fetched):
    machine.cuda("12.0")
    machine.gcc(14)
    chosen = machine.select(arch="9.0", provision=True, requires=requiring(cmake=">=3.30"))
    assert [specs[0].split()[1] for specs in fetched] == ["<13,>=6", ">=3.30"]
    assert chosen.cxx.version.major == 12
    assert shutil.which("cmake", path=chosen.env["PATH"]) == str(chosen.cmake.path)
    assert "rpath" not in (chosen.provisioned[0] / "lib/gcc/x/12/specs").read_text()


def test_a_torch_extension_gets_a_fetched_gcc_before_a_spare_clang(machine, fetched):
    machine.cuda("12.0")
    machine.gcc(14)
    script(machine.bin / "clang++", "echo '#define __clang__ 1\n#define __clang_major__ 14'")
    assert machine.select(arch="9.0", provision=True).cxx.kind == "clang"
    machine.torch(cuda="12.0")
    assert machine.select(arch="9.0").cxx.kind == "clang"
    assert machine.select(arch="9.0", provision=True).cxx.kind == "gcc"


def test_code_that_calls_the_driver_needs_its_stub_where_there_is_no_driver(machine):
    home = machine.cuda("12.4")
    write(home / "include/cuda.h")
    machine.select(arch="9.0", cuda_headers=("cuda.h",))
    write(home / "lib64/stubs/libcuda.so")
    machine.select(arch="9.0", cuda_headers=("cuda.h",))
    [warning] = machine.heard.warnings
    assert "may need libcuda.so" in warning
