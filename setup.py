"""Builds the Cython modules, and the kernels once for each CPU target.

Objects stay in build/objects, each with a digest of all that went into it, so a later build
compiles only what changed. File times would not do: pip installs NumPy and Cython afresh, in a new
folder, for every build.
"""

import copy
import hashlib
import os
import re
import subprocess
import sysconfig
import tomllib
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import Cython
import numpy
from Cython.Build import cythonize
from Cython.Build.Dependencies import create_dependency_tree
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import OptionError

KERNELS = [Path("include/ufuncs/steps.cpp"), Path("include/ufuncs/kernels.cpp")]
X86_FLAGS = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["ufuncs"]["x86-flags"]
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")  # abi3 needs the GIL
MODULE_MACROS = [
    ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
    ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
    *([("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else []),
]
CYTHON_DIRECTIVES = {
    "auto_pickle": False,
    "autotestdict": False,
    "binding": False,  # or each module would carry a function type of its own
    "cdivision": True,
    "freethreading_compatible": True,
}
# GCC's passes that find nothing in kernels whose instructions are already chosen.
NEEDLESS_PASSES = [
    *("-fno-tree-pre", "-fno-gcse", "-fno-code-hoisting", "-fno-rerun-cse-after-loop"),
    *("-fno-tree-vrp", "-fno-tree-pta", "-fno-ipa-modref"),
]
# Without the first, GCC 12 can return with the upper halves of registers in use, which stalls an
# Intel core in NumPy's next SSE instruction. Without the second, it builds each vector constant
# from an immediate, in three instructions, and inside the loop.
X86_MENDS = ["-fno-ipa-ra", "-mtune-ctrl=^inter_unit_moves_to_vec"]


def platform_targets(platform: str, msvc: bool) -> dict[str, list[str]]:
    """The vector targets of a platform, each with its own flags."""
    if platform.startswith("macosx"):  # one compiler run may build for both architectures
        return {"neon": []} | {
            name: [word for flag in flags for word in ("-Xarch_x86_64", flag)]
            for name, flags in X86_FLAGS.items()
        }
    if re.search("aarch64|arm64", platform):
        return {"neon": []}
    if re.search("x86_64|amd64", platform):
        return {"avx2": ["/arch:AVX2"]} if msvc else X86_FLAGS
    return {}


def wanted_targets() -> set[str]:
    """The targets that UFUNCS_BUILD_TARGETS names, and those whose kernels they call."""
    x86 = list(X86_FLAGS)
    known = ["scalar", *x86, "neon"]
    default = ["avx2", "neon"] if "-DUF_NO_AVX512" in os.environ.get("CFLAGS", "") else known
    named = os.environ.get("UFUNCS_BUILD_TARGETS", "").replace(",", " ").split() or default
    if unknown := [name for name in named if name not in known]:
        raise OptionError(
            f"UFUNCS_BUILD_TARGETS: the target {unknown[0]!r} is unknown; "
            f"choose from {', '.join(known)}"
        )
    return {*named, *(older for name in named if name in x86 for older in x86[: x86.index(name)])}


def digest_of(sources: Iterable[Path], *settings: object) -> str:
    """Changes with the settings, the sources, and every header of ours that they include."""
    texts: dict[Path, bytes] = {}
    pending = list(sources)
    while pending:
        path = pending.pop().resolve()
        if path not in texts and path.is_file():
            texts[path] = path.read_bytes()
            for name in re.findall(rb'(?:#include|extern from) "(.+?)"', texts[path]):
                pending += [path.parent / name.decode(), Path("include", name.decode())]
    return hashlib.sha256(repr((settings, sorted(texts.values()))).encode()).hexdigest()


def is_gcc(compiler: list[str]) -> bool:
    """Whether it is GCC, whatever its name. Clang claims to be GCC too."""
    asked = subprocess.run([*compiler, "-dM", "-E", "-x", "c", os.devnull], capture_output=True)
    return b"__GNUC__" in asked.stdout and b"__clang__" not in asked.stdout


def repository_url() -> str:
    """Known only in a GitHub workflow, where releases are built."""
    name = os.environ.get("GITHUB_REPOSITORY")
    return f"{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/{name}" if name else ""


def readme_for_pypi() -> str:
    """PyPI cannot follow a relative link, so each leads into the repository, or becomes text."""
    repository, commit = repository_url(), os.environ.get("GITHUB_SHA", "HEAD")

    def resolve(link: re.Match[str]) -> str:
        is_image, text, path, anchor = link.groups("")
        if not Path(path).exists():  # an address, or code that only looks like a link
            return link[0]
        if not repository:
            return "" if is_image else text
        view = "raw" if is_image else "blob"
        return f"{is_image}[{text}]({repository}/{view}/{commit}/{path}{anchor})"

    readme = Path("README.md").read_text("utf-8")
    return re.sub(r"(!?)\[([^\[\]]*)\]\(([\w./-]+)(#[\w-]+)?\)", resolve, readme)


class BuildWithKernels(build_ext):
    def build_extensions(self) -> None:
        self.msvc = self.compiler.compiler_type == "msvc"
        wanted, available = wanted_targets(), platform_targets(self.plat_name, self.msvc)
        targets = {name: available[name] for name in reversed(available) if name in wanted}
        targets["scalar"] = []
        self.is_gcc = not self.msvc and is_gcc(self.compiler.compiler_so)

        # Each compiler and set of flags has a folder, so one build does not undo another's work.
        commands = [getattr(self.compiler, name, "") for name in ("compiler_so", "compiler_so_cxx")]
        toolchain = digest_of([], commands, self.debug, self.define, self.undef)[:8]
        self.folder = Path("build/objects", f"{self.plat_name}-{toolchain}")

        # MSVC's compiler object sets itself up on first use, which is not thread-safe.
        with ThreadPoolExecutor(1 if self.msvc else self.parallel or os.cpu_count()) as self.pool:
            kernels = [
                self.start_kernels(source, *target)
                for source in KERNELS
                for target in targets.items()
            ]
            modules = [self.start_module(extension, targets) for extension in self.extensions]
        self.force = self.compiler.force = True  # linking is quick, and the targets may be others
        for extension, module in zip(self.extensions, modules, strict=True):
            jobs = [module, *kernels] if extension.name == "ufuncs._core.targets" else [module]
            self.link(extension, [job.result() for job in jobs])

    def common_flags(self, *optimisation: str) -> list[str]:
        if self.msvc:
            return []
        # Only an optimising compiler turns the interpreter's last calls into jumps.
        flags = ["-DUF_NO_TAIL_CALLS"] if self.debug else [*optimisation, "-g0"]
        flags += ["-fvisibility=hidden"]
        flags += ["--param=ggc-min-heapsize=1000000"] * self.is_gcc  # no garbage collection to 1 GB
        return flags + ["-Wno-unused-command-line-argument"] * self.plat_name.startswith("macosx")

    def optimisation(self, source: Path, target: str) -> list[str]:
        """No more than the code gains from, since GCC's passes take most of a build's time."""
        if not self.is_gcc or target == "neon":
            return ["-O3"]
        if source.stem == "steps":
            # A vector step is a few intrinsics in a row. For scalar ones, GCC makes the vectors.
            level = ["-O3"] if target == "scalar" else ["-O1", "-foptimize-sibling-calls"]
            return [*level, *NEEDLESS_PASSES]
        if target == "scalar":
            return ["-O3"]
        return ["-O2", "-fpeel-loops", "-fvect-cost-model=dynamic", *NEEDLESS_PASSES, *X86_MENDS]

    def start_kernels(self, source: Path, target: str, target_flags: list[str]) -> Future[str]:
        # The proofs of exactness need IEEE arithmetic, whatever CFLAGS asks for.
        if self.msvc:
            flags = ["/std:c++17", "/fp:precise", "/GR-", "/GL-", "/bigobj"]
            flags += ["/permissive-", "/Zc:lambda", "/Zc:preprocessor", "/constexpr:steps10000000"]
        else:
            flags = ["-std=c++17", "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno"]
            flags += ["-fno-exceptions", "-fno-rtti", "-falign-loops=32", "-Wall", "-Wextra"]
            # Or Clang makes vectors that turn a uint32 zero into -0.0, when rounding downwards.
            flags += ["-frounding-math"] * (target == "scalar" and not self.is_gcc)
        level = self.optimisation(source, target)
        options = {
            "macros": [(f"UF_TARGET_{target}", None)],
            "extra_postargs": [*self.common_flags(*level), *flags, *target_flags],
        }
        digest = digest_of([source], options)
        return self.pool.submit(self.compile, source, self.folder / target, digest, options)

    def start_module(self, extension: Extension, targets: Iterable[str]) -> Future[str]:
        [source] = extension.sources
        built = targets if extension.name == "ufuncs._core.targets" else []
        # Under the stable ABI each change of a reference count is a call into Python.
        direct_calls = ["-fno-plt"] * self.plat_name.startswith("linux")
        exact_sums = ["-fno-fast-math"] * (extension.name.endswith("reducing") and not self.msvc)
        options = {
            "macros": [*MODULE_MACROS, *((f"UF_WITH_{target}", None) for target in built)],
            "extra_postargs": self.common_flags("-O2", *direct_calls) + exact_sums,
        }
        digest = digest_of(
            map(Path, create_dependency_tree().all_dependencies(source)),
            options,
            CYTHON_DIRECTIVES,
            (Cython.__version__, numpy.__version__, sysconfig.get_config_var("EXT_SUFFIX")),
        )
        translated, folder = Path("build/cython", source).with_suffix(".c"), self.folder / "modules"
        if not self.is_current(translated, folder, digest):  # here, as Cython is not thread-safe
            cythonize(
                source, build_dir="build/cython", force=True, compiler_directives=CYTHON_DIRECTIVES
            )
        options["include_dirs"] = ["include", numpy.get_include()]
        return self.pool.submit(self.compile, translated, folder, digest, options)

    def object_of(self, source: Path, folder: Path) -> Path:
        return Path(self.compiler.object_filenames([str(source)], output_dir=str(folder))[0])

    def is_current(self, source: Path, folder: Path, digest: str) -> bool:
        built = self.object_of(source, folder)
        stamp = built.with_suffix(".digest")
        return not self.force and built.exists() and stamp.exists() and stamp.read_text() == digest

    def compile(self, source: Path, folder: Path, digest: str, options: dict[str, object]) -> str:
        built = self.object_of(source, folder)
        if not self.is_current(source, folder, digest):
            built.parent.mkdir(parents=True, exist_ok=True)
            built.with_suffix(".digest").unlink(missing_ok=True)
            debug = self.debug and "-g1" not in os.environ.get("CFLAGS", "")  # -g would undo it
            self.compiler.compile([str(source)], str(folder), debug=debug, **options)
            built.with_suffix(".digest").write_text(digest)
        return str(built)

    def link(self, extension: Extension, objects: list[str]) -> None:
        linked = copy.copy(extension)
        linked.sources, linked.extra_objects = [], objects
        linked.libraries = [] if self.msvc else ["m"]
        if self.plat_name.startswith("linux") and not (self.debug or self.editable_mode):
            linked.extra_link_args = ["-s"]  # the names of the steps outweigh their code
        self.build_extension(linked)


setup(
    long_description=readme_for_pypi(),
    long_description_content_type="text/markdown",
    project_urls={"Source": repository_url()} if repository_url() else {},
    ext_modules=[
        Extension(".".join(pyx.with_suffix("").parts), [pyx.as_posix()], py_limited_api=STABLE_ABI)
        for pyx in sorted(Path("ufuncs").rglob("*.pyx"))
    ],
    cmdclass={"build_ext": BuildWithKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
