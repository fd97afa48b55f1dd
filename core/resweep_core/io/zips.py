"""Read a member of a zip archive, without unpacking more than it claims to hold."""

import zlib
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

# A password or a newer format gives a RuntimeError, and a damaged name or offset a ValueError.
ZIP_ERRORS = (BadZipFile, EOFError, OSError, OverflowError, RuntimeError, ValueError, zlib.error)


def read_member(archive: ZipFile, member: ZipInfo) -> bytes:
    """Raises one of ZIP_ERRORS. Python can limit the output of no other methods than these two."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadZipFile("a zip archive must use the usual method, deflate")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
