import errno
import os
import resource
import stat
import subprocess
import sys

import pytest

from resweep_core.files import write_file


@pytest.mark.parametrize("earlier", [{}, {"out": b"good"}])
def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path, earlier):
    for name, content in earlier.items():
        (tmp_path / name).write_bytes(content)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as caught:
            write_file(tmp_path / "out", bytes(1000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path / "out"))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_a_file_keeps_its_mode_and_its_link(tmp_path):
    file, link, plain = tmp_path / "file", tmp_path / "link", tmp_path / "plain"
    link.symlink_to("file")
    plain.touch()
    write_file(link, b"first")
    assert file.stat().st_mode == plain.stat().st_mode
    file.chmod(0o640)
    write_file(link, b"second")
    assert link.is_symlink()
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"second", 0o640)
    assert set(tmp_path.iterdir()) == {file, link, plain}


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(tmp_path / "pipe", b"rows")
        assert reader.read() == b"rows"


def test_standard_output_is_written_to_when_it_is_a_file(tmp_path):
    program = "from resweep_core.files import write_file; write_file('/dev/stdout', b'rows')"
    with (tmp_path / "out").open("w+b") as output:
        subprocess.run([sys.executable, "-c", program], stdout=output, check=True)
        assert output.read() == b"rows"
