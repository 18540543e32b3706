"""What `meson install` leaves is enough to build and run programs."""

import functools
import os
import shutil
from pathlib import Path

import main_job
import pytest
from installation import PACKAGE, introspect, run
from translations import assert_speaks_german

BUILD_DIR = Path(os.environ["TFG_BUILD_DIR"])


@pytest.mark.parametrize("language", ["c", "vala", "javascript"])
def test_training(installed, language, tmp_path):
    getattr(main_job, f"train_in_{language}")(installed.run, tmp_path)


def test_python_trains_and_the_command_runs_the_model(installed, tmp_path):
    main_job.train_in_python(installed.run, tmp_path)
    main_job.run_trained_model(installed.run, tmp_path)


@pytest.fixture
def outside_usr(installed):
    if installed.prefix.name == "usr":
        pytest.skip("an installation under /usr relies on the system's search paths")


@pytest.mark.usefixtures("outside_usr")
def test_python_needs_only_its_own_path_and_the_command_none(installed, tmp_path):
    with_path = functools.partial(run, PYTHONPATH=installed.python_dir)
    main_job.train_in_python(with_path, tmp_path, package_first=True)
    main_job.run_trained_model(run, tmp_path, installed.find("bin/tensorflow-g"))


@pytest.mark.usefixtures("outside_usr")
@pytest.mark.parametrize("first", ["gi.require_version('Tfg', '1.0')", "import tensorflow_g"])
def test_site_folder_serves_either_import_order(installed, first):
    script = f"import site; site.addsitedir({str(installed.python_dir)!r}); import gi; {first};"
    script += "from gi.repository import Tfg; print(Tfg.array([1, 2]).tolist())"
    assert run("/usr/bin/python3", "-B", "-c", script) == "[1, 2]\n"


def test_installation_leaves_another_copy_of_the_package_alone(installed):
    script = f"import site; site.addsitedir({str(installed.python_dir)!r}); import tensorflow_g;"
    script += "print(open('/proc/self/maps').read())"
    maps = run("/usr/bin/python3", "-B", "-c", script, environment=dict(os.environ))
    assert f"{BUILD_DIR}/libtensorflow-g/" in maps
    assert str(installed.prefix) not in maps


def test_library_finds_its_catalogs_wherever_it_lies(installed, tmp_path):
    libdir = tmp_path / installed.libdir.relative_to(installed.prefix)
    catalog = tmp_path / "share" / "locale" / "de" / "LC_MESSAGES" / "tensorflow-g.mo"
    for folder in libdir, catalog.parent:
        folder.mkdir(parents=True)
    shutil.copy(installed.libdir / f"lib{PACKAGE}.so.0", libdir)
    (tmp_path / "de.po").write_text(
        'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
        'msgid "Try “%s --help”.\\n"\nmsgstr "Hier hilft „%s --help“.\\n"\n'
    )
    run("msgfmt", "-o", catalog, tmp_path / "de.po")
    assert_speaks_german(functools.partial(installed.run, LD_LIBRARY_PATH=libdir), tmp_path)


def test_programs_build_against_the_uninstalled_library(tmp_path):
    uninstalled = functools.partial(
        run,
        LD_LIBRARY_PATH=BUILD_DIR / "libtensorflow-g",
        PKG_CONFIG_PATH=BUILD_DIR / "meson-uninstalled",
    )
    main_job.train_in_c(uninstalled, tmp_path)


def test_users_need_the_headers_of_glib_alone(installed):
    assert installed.pkg_config("--print-requires", "--print-requires-private")[::3] == ["gio-2.0"]


def test_no_private_header_is_installed(installed):
    headers = [path.name for path in installed.prefix.rglob("*.h")]
    assert "tensorflow-g.h" in headers
    assert [name for name in headers if "private" in name or name == "config.h"] == []


def test_no_bytecode_of_the_checkout_is_installed(installed):
    assert [*installed.python_dir.rglob("__pycache__")] == []


def test_every_installed_file_has_a_tag():
    plan = introspect(BUILD_DIR, "install_plan")
    assert [name for kind in plan.values() for name in kind if not kind[name]["tag"]] == []
